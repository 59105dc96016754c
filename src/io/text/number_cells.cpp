#include "io/text/number_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "columns/elements.hpp"
#include "io/parse_whole.hpp"
#include "io/schema.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Beside the other decimal mark: spaces of several widths, and the Swiss apostrophes.
constexpr std::array<std::string_view, 7> group_marks{" ",      "'",      "\u00A0", "\u202F",
                                                      "\u2009", "\u2019", "\xA0"};

/// Longer signs come before those that they end in. The last four are those of Windows-1252 for the
/// first four.
constexpr std::array<std::string_view, 21> currency_signs{
    "",    "£",   "€",   "¥",   "¢",   "₹", "₩",    "₽",    "₺",    "₪",   "R$",
    "US$", "USD", "EUR", "GBP", "CHF", "$", "\xA3", "\x80", "\xA5", "\xA2"};
constexpr currency first_narrow_sign = currency_signs.size() - 4;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Takes a currency's sign off either end, with the space that may set it apart.
currency take_currency(std::string_view& text) {
  for (std::size_t money = 1; money < currency_signs.size(); ++money) {
    for (const auto take : {take_prefix, take_suffix}) {
      if (!take(text, currency_signs[money])) continue;
      for (const std::string_view space : {"\u00A0", "\u202F", "\xA0"}) take(text, space);
      text = trimmed(text);
      return static_cast<currency>(money < first_narrow_sign ? money
                                                             : money - first_narrow_sign + 1);
    }
  }
  return 0;
}

struct ornaments {
  bool is_negative = false;
  currency money = 0;
};

/// A number has one sign at most, which may stand on either side of its currency.
ornaments take_ornaments(std::string_view& text) {
  ornaments found;
  const auto take_sign = [&] {
    if (text.starts_with('(') && take_suffix(text, ")")) {
      text = trimmed(text.substr(1));
      return found.is_negative = true;
    }
    found.is_negative = take_prefix(text, "-") || take_prefix(text, "\u2212");
    return found.is_negative || take_prefix(text, "+");
  };
  const bool has_sign = take_sign();
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (text.empty() || (is_digit(text.front()) && is_digit(text.back()))) return found;
  found.money = take_currency(text);
  if (!has_sign) take_sign();
  return found;
}

std::string_view take_leading_digits(std::string_view& text) {
  const auto size =
      std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
  return std::exchange(text, text.substr(size)).substr(0, size);
}

/// Moves the groups after the first to `number`. They have three digits, or as in India two in all
/// but the last.
bool take_groups(std::string_view& text, std::string_view mark, plain_number& number) {
  for (std::size_t inner_size = 0; take_prefix(text, mark);) {
    const std::string_view group = take_leading_digits(text);
    number.text += group;
    if (!text.starts_with(mark)) return group.size() == 3;
    if (inner_size == 0) inner_size = group.size() == 2 ? 2 : 3;
    if (group.size() != inner_size) break;
  }
  return false;
}

/// `text` is a number. One too small for `Float` is 0, and one too large is none.
template <class Float>
bool parse_real(const std::string& text, Float& value) {
  const auto parsed = parse_whole<Float>(text);
  value = parsed ? *parsed : static_cast<Float>(std::strtod(text.c_str(), nullptr));
  return parsed || std::isfinite(value);
}

/// 1,234 reads as a thousand or as one.
bool needs_grouping_known(const plain_number& number, std::string_view text, char decimal_mark) {
  return number.was_grouped && respelled(text, decimal_mark == '.' ? ',' : '.') &&
         text.find_first_of(".,") != npos;
}

}  // namespace

std::string_view sign_of(currency money) { return currency_signs.at(money); }

currency currency_in(std::string_view text) { return take_ornaments(text).money; }

plain_number plain_number::without_zeros() const {
  const std::size_t last = text.find_last_not_of('0');
  return {last != npos && last != 0 && text[last] == '.' ? text.substr(0, last) : text,
          was_grouped};
}

bool plain_number::is_beyond_f64() const {
  const auto magnitude =
      parse_whole<std::uint64_t>(std::string_view(text).substr(text.starts_with('-') ? 1 : 0));
  return magnitude && static_cast<detail::wide_uint>(static_cast<double>(*magnitude)) != *magnitude;
}

std::optional<plain_number> respelled(std::string_view text, char decimal_mark) {
  plain_number number;
  if (take_ornaments(text).is_negative) number.text = "-";
  if (text.starts_with('-')) return std::nullopt;
  const std::string_view other_mark = decimal_mark == '.' ? "," : ".";
  const std::string_view leading = take_leading_digits(text);
  number.text += leading;
  if (!leading.empty() && leading.size() <= 3 && leading.front() != '0' && !text.empty()) {
    const auto* found = std::ranges::find_if(
        group_marks, [&](std::string_view mark) { return text.starts_with(mark); });
    const std::string_view mark = found != group_marks.end() ? *found : other_mark;
    number.was_grouped = text.starts_with(mark);
    if (number.was_grouped && !take_groups(text, mark, number)) return std::nullopt;
  }
  if (text.starts_with(other_mark)) return std::nullopt;
  if (take_prefix(text, {&decimal_mark, 1})) number.text += '.';
  constexpr std::size_t longest_word = std::string_view("infinity").size();
  if (text.size() > longest_word && text.find_first_not_of("0123456789eE+-") != npos)
    return std::nullopt;
  number.text += text;
  double value = 0;
  const char* end = number.text.data() + number.text.size();
  if (number.text.empty() || std::from_chars(number.text.data(), end, value).ptr != end)
    return std::nullopt;
  return number;
}

bool is_number(std::string_view text) { return respelled(text, '.') || respelled(text, ','); }

std::optional<std::string> ornament_of(std::string_view text) {
  const std::size_t first = text.find_first_of(decimal_digits);
  const std::size_t end = text.find_last_of(decimal_digits) + 1;
  if (first == npos || !is_number(text.substr(first, end - first))) return std::nullopt;
  std::string around = std::string(text.substr(0, first)) + std::string(text.substr(end));
  if (around == "-" && first == 0) return "its minus sign at the end";
  for (const std::string_view plain : {" ", "-", "+", "(", ")", "\u00A0", "\u202F", "\u2212"}) {
    for (std::size_t at = 0; (at = around.find(plain)) != npos;) around.erase(at, plain.size());
  }
  if (around == "%") return "a percent sign";
  if (around.empty() || std::ranges::find(currency_signs, around) == currency_signs.end())
    return std::nullopt;
  return "a sign out of place";
}

bool parse_number(std::string_view text, dtype type, number_style style, std::byte* out) {
  const auto number = respelled(text, style.decimal_mark);
  if (!number || (!style.groups && needs_grouping_known(*number, text, style.decimal_mark)))
    return false;
  if (detail::is_half(type)) {
    double value = 0;
    if (!parse_real(number->text, value)) return false;
    const detail::half_format format = detail::format_of(type);
    detail::store(out, 0, format.round(value));
    return !std::isfinite(value) || std::isfinite(format.widen(format.round(value)));
  }
  return detail::with_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const auto whole =
          parse_whole<T>(style.converts ? number->without_zeros().text : number->text);
      detail::store(out, 0, whole.value_or(0));
      return whole.has_value();
    } else {
      return (style.converts || !number->is_beyond_f64()) &&
             parse_real(number->text, *detail::typed<T>(out));
    }
  });
}

std::string why_unreadable(std::string_view text, dtype type, number_style style) {
  if (!is_number(text))
    return fmt::format("{} has {}; remove that from the column", quote(text),
                       ornament_of(text).value());
  const auto number = respelled(text, style.decimal_mark);
  if (!number || (!style.groups && needs_grouping_known(*number, text, style.decimal_mark))) {
    return quote(text) +
           " may have a decimal mark or a thousands separator; say which with --decimal point or "
           "--decimal comma";
  }
  if (detail::is_float(type) && !style.converts && number->is_beyond_f64()) {
    return fmt::format(
        "the integer {} has no exact equal of type f64, which the column's fractions need; give "
        "--value-type f64 to round it",
        number->text);
  }
  if (double value = 0; !parse_real(number->text, value))
    return quote(text) + " is too large for any type; correct it";
  return fmt::format("{} is not a number of type {}; give a type that holds it", quote(text),
                     name_of(type));
}

}  // namespace kvtool::io
