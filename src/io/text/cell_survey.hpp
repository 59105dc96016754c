// The evidence about a column of text, and what follows from it. Every rule for a column's type and
// number style is here, and none is in the loops that parse.
#pragma once

#include <bitset>

#include "io/text/number_cells.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

class cell_survey {
 public:
  /// What some cell has been.
  enum class sign : std::uint8_t {
    /// An integer as kvtool prints it.
    integer,
    not_integer,
    /// Neither such an integer, nor one with zeros after a decimal mark.
    not_whole,
    /// Anything but a blank or a number as kvtool prints it.
    not_printed,
    number,
    /// What `marks_missing`.
    blank,
    /// Neither blank nor a number.
    words,
    negative,
    above_i64,
    beyond_64_bits,
    beyond_f64,
    /// Such as 007 and +7.
    padded,
    /// What would be no number to whoever wrote it: one that is padded, too long or a JSON string.
    label,
    /// Such as 7.0.
    whole_float,
    real_with_point,
    real_with_comma,
    /// A number with this decimal mark, and none with the other.
    sure_point,
    sure_comma,
    /// The same, with its thousands grouped.
    grouped_with_point,
    grouped_with_comma,
    /// Such as 1.234, 1.200 and 1,234.
    doubtful_point,
    doubtful_point_and_zero,
    doubtful_comma,
    json_boolean,
    json_zero_or_one,
    json_number,
    json_string_of_number,
    count
  };

  void add(const cell& found);
  /// Only what tells JSON's kinds of value apart.
  void add_json_kind(const cell& found);
  void add(const cell_survey& other);
  [[nodiscard]] bool has(sign which) const { return signs_[static_cast<std::size_t>(which)]; }

  /// An integer type if every cell is whole and some are integers as kvtool prints them, and
  /// otherwise str.
  [[nodiscard]] dtype key_type() const;
  /// Whether every cell is like 7.0, so that the keys are integers if they meet any.
  [[nodiscard]] bool has_only_whole_floats() const {
    return has(sign::whole_float) && !has(sign::not_whole) && !has(sign::integer);
  }
  /// Whether one of these keys, which are text, may be an integer of so many characters in
  /// another spelling.
  [[nodiscard]] bool may_respell(std::size_t characters) const;
  [[nodiscard]] std::size_t shortest_integer() const { return shortest_integer_; }
  /// The first of the cells' currencies in a fixed order, and whether they have another.
  [[nodiscard]] currency first_currency() const;
  [[nodiscard]] bool mixes_currencies() const { return (currencies_ & (currencies_ - 1)) != 0; }
  [[nodiscard]] bool is_mostly_words() const { return words_ > numbers_; }
  [[nodiscard]] bool is_mostly_numbers() const { return numbers_ > words_; }
  /// The type that holds the cells that are numbers.
  [[nodiscard]] dtype value_type(number_style style) const;
  /// The same if every cell is a number as kvtool prints it, and otherwise str.
  [[nodiscard]] dtype printed_type(number_style style) const;

  [[nodiscard]] bool knows_decimal_mark() const {
    return has(sign::sure_point) || has(sign::sure_comma);
  }
  /// A cell whose mark is in doubt cannot be read in this style. `may_be_printed` says that a
  /// program may have written the numbers, which puts 1.125 beside 950.
  [[nodiscard]] number_style style(std::optional<char> given_mark, char separator,
                                   bool may_be_printed) const;
  /// Whether some cell cannot be read in `style`, though a later one may show that it can.
  [[nodiscard]] bool awaits_grouping(number_style style) const;
  /// The kinds of JSON value that became one key, if any did.
  [[nodiscard]] std::optional<std::string_view> merged_json_kinds() const;

 private:
  void set(sign which, bool seen = true) {
    if (seen) signs_.set(static_cast<std::size_t>(which));
  }
  void add_integer(const plain_number& number);

  std::bitset<static_cast<std::size_t>(sign::count)> signs_;
  std::uint64_t words_ = 0;
  std::uint64_t numbers_ = 0;
  /// A bit for each.
  std::uint32_t currencies_ = 0;
  /// In characters.
  std::size_t shortest_integer_ = npos;
  std::size_t longest_padded_ = 0;
};

}  // namespace kvtool::io
