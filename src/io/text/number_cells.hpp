// Numbers as people write them.
#pragma once

#include <kvtool/types.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace kvtool::io {

struct number_style {
  char decimal_mark = '.';
  /// Whether the other mark in a cell such as 1,200 is known to group thousands.
  bool groups = false;
  /// Whether an integer may be written as 7.0, and one that a float cannot hold may be rounded.
  bool converts = false;
};

/// A currency's sign, by its place in a list. 0 is none.
using currency = std::uint8_t;

std::string_view sign_of(currency money);
/// The sign before or after the number in `text`.
currency currency_in(std::string_view text);

struct plain_number {
  /// As `from_chars` takes it: with a point, and with no grouping, currency or plus sign.
  std::string text;
  bool was_grouped = false;

  [[nodiscard]] bool is_integer() const {
    return text.find_first_not_of("-0123456789") == std::string::npos;
  }
  /// The same without a fraction of zeros.
  [[nodiscard]] plain_number without_zeros() const;
  /// Whether this is an integer of up to 64 bits that an f64 would round.
  [[nodiscard]] bool is_beyond_f64() const;
};

/// Unset unless all of `text` is a number with this decimal mark, however large. It may have a
/// currency's sign, and brackets for a minus sign.
std::optional<plain_number> respelled(std::string_view text, char decimal_mark);

/// Whether `text` is a number with either decimal mark.
bool is_number(std::string_view text);

/// If `text` is a number but for a percent sign or the like: what to call that in a message.
std::optional<std::string> ornament_of(std::string_view text);

/// Whether a cell has no number in it at all, so that leaving it out loses none.
inline bool has_no_number(std::string_view text) { return !is_number(text) && !ornament_of(text); }

/// Whether a cell among numbers stands for a missing one.
inline bool marks_missing(std::string_view text) {
  return text.empty() || text == "NA" || text == "N/A" || text == "#N/A" || text == "null" ||
         text == "NULL" || text == "\\N";
}

/// Stores `text` at `out` as `type`. Returns false unless all of it is a number that fits.
bool parse_number(std::string_view text, dtype type, number_style style, std::byte* out);

/// Why `parse_number` has returned false for a cell that has a number, and what to do about it.
std::string why_unreadable(std::string_view text, dtype type, number_style style);

}  // namespace kvtool::io
