// Which of a file's columns a command reads.
#pragma once

#include "io/schema.hpp"

namespace kvtool::io {

/// What a column of values in a text may turn out to be.
enum class value_kind : std::uint8_t {
  number,
  /// Text if most of the first cells are no numbers.
  ordered,
  /// Text if half of the cells are no numbers, or one is a label such as 007.
  compared,
  /// Text if any cell is no number or is a label, or if its decimal mark is in doubt.
  picked
};

struct value_request {
  bool operator==(const value_request&) const = default;

  std::string name;
  value_kind kind = value_kind::number;
};

struct chosen_names {
  bool operator==(const chosen_names&) const = default;

  std::vector<std::string> keys;
  std::vector<std::string> values;
};

struct column_request {
  /// `whole_rows` is the keys, and then all the columns as values, those too.
  enum class kind : std::uint8_t { keys, keys_and_value, value, everything, whole_rows };

  /// Whether columns are read that the command only passes on, whatever they hold.
  [[nodiscard]] bool passes_rows_on() const {
    return wanted == kind::everything || wanted == kind::whole_rows;
  }
  /// Of the value at `index`.
  [[nodiscard]] value_kind kind_of_value(std::size_t index) const {
    return values.empty() ? unnamed_values : values.at(index).kind;
  }
  /// The keys and then the values, as they were given.
  [[nodiscard]] std::vector<std::string> names() const;

  kind wanted = kind::keys;
  /// Names, or numbers from 1. Empty where the file leaves no doubt.
  std::vector<std::string> keys = {};
  std::vector<value_request> values = {};
  value_kind unnamed_values = value_kind::number;
  /// Unless values are named, all the columns that are not keys are values.
  bool takes_all_values = false;
  /// A file that has nothing but keys is a list of them.
  bool takes_lists = false;
  /// A missing value is an error.
  bool needs_every_value = false;
  /// Columns of a text that are passed on stay text, since that is how they will be written.
  bool is_verbatim = false;
  /// The key, if none is given and the file has several columns.
  std::string usual_key = {};
  /// What the command's earlier files have had. A file with those names is matched by them.
  std::vector<chosen_names> earlier = {};
};

/// The number that `name` spells, or 0.
std::size_t column_number(const std::string& name);

}  // namespace kvtool::io
