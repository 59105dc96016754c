// Numbers in text: what a column of cells can be read as, and reading them.
#pragma once

#include <kvtool/types.hpp>

#include <optional>
#include <string_view>

namespace kvtool::io {

/// Stores `text` at `out` as `type`. Returns false unless all of it is a number that fits.
bool parse_number(std::string_view text, dtype type, char decimal_mark, std::byte* out);

/// Whether `text` is a number with either decimal mark.
bool is_number(std::string_view text);

/// What the cells of a column have been so far.
class cell_survey {
 public:
  void add(std::string_view text);
  void add(const cell_survey& other);

  /// An integer type if every cell is an integer as kvtool prints it, and otherwise str.
  [[nodiscard]] dtype key_type() const {
    return other_than_integers_ ? dtype::str : integer_type(true);
  }
  /// The type that holds the cells that are numbers.
  [[nodiscard]] dtype value_type() const { return reals_ ? dtype::f64 : integer_type(false); }
  /// The same if every cell is a number as kvtool prints it, and otherwise str.
  [[nodiscard]] dtype printed_type() const {
    return other_than_numbers_ ? dtype::str : reals_ ? dtype::f64 : key_type();
  }

  /// Whether a cell has left no doubt about the decimal mark.
  [[nodiscard]] bool knows_decimal_mark() const { return sure_point_ || sure_comma_; }
  /// The comma in 1,234 may group thousands, so alone it decides only between semicolons.
  [[nodiscard]] char decimal_mark(char separator) const {
    return !sure_point_ && (sure_comma_ || (any_comma_ && separator == ';')) ? ',' : '.';
  }

 private:
  [[nodiscard]] dtype integer_type(bool or_text) const {
    if (!above_i64_) return dtype::i64;
    return !negative_ ? dtype::u64 : or_text ? dtype::str : dtype::i64;
  }

  bool other_than_integers_ = false;
  bool other_than_numbers_ = false;
  bool negative_ = false;
  bool above_i64_ = false;
  bool reals_ = false;
  bool sure_point_ = false;
  bool sure_comma_ = false;
  bool any_comma_ = false;
};

}  // namespace kvtool::io
