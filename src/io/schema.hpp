// The columns of a file, and a batch of its rows.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text_escape.hpp"
#include "columns/batch.hpp"
#include "io/text/cell_survey.hpp"
#include "os/descriptor.hpp"

namespace kvtool::io {

using detail::batch;
using detail::batch_view;
using detail::descriptor;
using detail::printable;
using detail::quote;
using detail::view_of;

enum class file_format : std::uint8_t {
  npy,
  raw,
  csv,
  tsv,
  json,
  jsonl,
  lines,
  table,
  parquet,
  arrow
};

constexpr bool needs_pyarrow(file_format format) {
  return format == file_format::parquet || format == file_format::arrow;
}

std::string_view format_name(file_format format);

/// A file's extension in lower case, with its dot. In x.csv.gz it is the one before the last.
std::string extension_of(const std::string& path);
std::optional<file_format> format_of_path(const std::string& path);

/// What printing a column's numbers would do to them.
enum class spelling : std::uint8_t {
  /// They have none to lose: they were not text, or their type was given.
  none,
  kept,
  changed
};

struct field {
  std::string name;
  dtype type;
  /// The type was worked out from text, which could be read as another.
  bool inferred = false;
  /// Strings that came as NumPy's bytes and not as text, and are written so again.
  bool binary = false;
  /// The file has no rows, so the type says nothing about any key.
  bool vacant = false;
  /// For an i64 that is NumPy's datetime64 or timedelta64: its type, such as "M8[ns]" or "m8[D]".
  /// One of Arrow's may go on with a space and its zone, or "of day".
  std::string time_type = {};
  /// For a key: whether its format has a way to leave it out.
  bool may_be_missing = false;
  spelling as_typed = spelling::none;
  /// Strings that are numbers as they were typed.
  bool is_numeral = false;
  /// For those that were decimals of Arrow's: the precision and scale, as in "9,2".
  std::string decimal = {};
  /// What the cells of a text were like.
  cell_survey cells = {};
};

inline field numerals_named(std::string name) {
  return {.name = std::move(name), .type = dtype::str, .is_numeral = true};
}

using schema = std::vector<field>;

inline batch_view selected(const batch_view& columns, const std::vector<std::size_t>& places) {
  batch_view some;
  some.reserve(places.size());
  for (const std::size_t place : places) some.push_back(columns[place]);
  return some;
}

/// One of `count` consecutive parts of about equal size.
struct share {
  [[nodiscard]] std::uint64_t first_of(std::uint64_t total) const {
    return total / count * index + total % count * index / count;
  }
  [[nodiscard]] std::uint64_t end_of(std::uint64_t total) const {
    return share{index + 1, count}.first_of(total);
  }

  std::size_t index = 0;
  std::size_t count = 1;
};

std::string lower_case(std::string text);

}  // namespace kvtool::io
