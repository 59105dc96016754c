#include "io/text/cell_survey.hpp"

#include <algorithm>
#include <bit>

#include "io/parse_whole.hpp"

namespace kvtool::io {
namespace {

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::string_view without_minus(std::string_view text) {
  return text.substr(text.starts_with('-') ? 1 : 0);
}

bool is_plain_integer(std::string_view text) {
  const std::string_view digits = without_minus(text);
  return all_digits(digits) && (digits.front() != '0' || text.size() == 1);
}

/// Such as 7.0 and 7,00, but not 7.000, which may be thousands.
bool is_plain_whole_float(std::string_view text) {
  constexpr std::size_t most_characters = 18;
  const std::size_t mark = text.find_last_not_of('0');
  return mark <= most_characters && mark + 1 != text.size() && mark + 4 != text.size() &&
         (text[mark] == '.' || text[mark] == ',') && is_plain_integer(text.substr(0, mark));
}

/// Of a real number: whether it has no plus sign, leading zero, grouping or capital.
bool is_plainly_spelled(std::string_view text) {
  const std::string_view digits = without_minus(text);
  if (digits == "nan" || digits == "inf") return true;
  const std::string_view whole = digits.substr(0, digits.find_first_of(".e"));
  const std::size_t exponent = digits.find('e');
  return all_digits(whole) && is_plain_integer(whole) &&
         digits.find_first_not_of("0123456789.e+-") == npos &&
         (exponent == npos || !all_digits(digits.substr(exponent + 1)));
}

}  // namespace

void cell_survey::add(const cell& found) {
  if (found.kind == cell_kind::absent) return set(sign::blank);
  const std::string_view text = trimmed(found.raw);
  // Blanks inside quotes are part of a key, and a JSON string is one whatever it holds.
  if (found.kind == cell_kind::string || (found.is_quoted() && text != found.raw)) {
    set(sign::not_integer);
    set(sign::not_whole);
    set(sign::not_printed);
    set(sign::label, found.kind == cell_kind::string);
  }
  if (is_plain_integer(text)) {
    ++numbers_;
    set(sign::integer);
    set(sign::number);
    set(sign::negative, text.front() == '-');
    shortest_integer_ = std::min(shortest_integer_, text.size());
    if (text.size() > 15) add_integer({std::string(text)});
    return;
  }
  set(sign::not_integer);
  set(sign::not_whole, !is_plain_whole_float(text));
  if (marks_missing(text)) return set(sign::blank);
  const auto with_point = respelled(text, '.');
  const auto with_comma = respelled(text, ',');
  if (!with_point && !with_comma) {
    ++words_;
    set(sign::words);
    set(sign::not_printed);
    return;
  }
  ++numbers_;
  set(sign::number);
  const plain_number& number = with_point ? *with_point : *with_comma;
  if (const currency money = currency_in(text); money != 0) currencies_ |= 1U << money;
  set(sign::negative, number.text.starts_with('-'));
  set(sign::not_printed, !with_point || number.is_integer() || !is_plainly_spelled(text));
  set(sign::real_with_point, with_point && !with_point->is_integer());
  set(sign::real_with_comma, with_comma && !with_comma->is_integer());
  set(sign::whole_float, !number.is_integer() && number.without_zeros().is_integer());
  if (!with_point || !with_comma) {
    set(with_point ? sign::sure_point : sign::sure_comma);
    set(with_point ? sign::grouped_with_point : sign::grouped_with_comma, number.was_grouped);
  } else if (with_point->text != with_comma->text) {
    set(with_point->was_grouped ? sign::doubtful_comma : sign::doubtful_point);
    set(sign::doubtful_point_and_zero, with_comma->was_grouped && number.text.ends_with('0'));
  }
  if (!number.is_integer()) return;
  if (!number.was_grouped && all_digits(text.substr(1)) && (text[0] == '0' || text[0] == '+')) {
    set(sign::padded);
    set(sign::label);
    longest_padded_ = std::max(longest_padded_, text.size());
  }
  add_integer(number);
}

void cell_survey::add(const cell_survey& other) {
  signs_ |= other.signs_;
  words_ += other.words_;
  numbers_ += other.numbers_;
  currencies_ |= other.currencies_;
  shortest_integer_ = std::min(shortest_integer_, other.shortest_integer_);
  longest_padded_ = std::max(longest_padded_, other.longest_padded_);
}

void cell_survey::add_integer(const plain_number& number) {
  set(sign::beyond_f64, number.is_beyond_f64());
  if (parse_whole<std::int64_t>(number.text)) return;
  set(parse_whole<std::uint64_t>(number.text) ? sign::above_i64 : sign::beyond_64_bits);
  set(sign::label, has(sign::beyond_64_bits));
}

void cell_survey::add_json_kind(const cell& found) {
  set(sign::json_boolean, found.kind == cell_kind::boolean);
  set(sign::json_number, found.kind == cell_kind::bare);
  set(sign::json_zero_or_one,
      found.kind != cell_kind::boolean && (found.raw == "0" || found.raw == "1"));
  if (found.kind != cell_kind::string) return;
  set(sign::json_string_of_number, !has(sign::json_string_of_number) &&
                                       all_digits(without_minus(found.raw).substr(0, 1)) &&
                                       respelled(found.raw, '.'));
}

dtype cell_survey::key_type() const {
  if (has(sign::not_whole) || has(sign::beyond_64_bits) || has_only_whole_floats())
    return dtype::str;
  return !has(sign::above_i64) ? dtype::i64 : has(sign::negative) ? dtype::str : dtype::u64;
}

bool cell_survey::may_respell(std::size_t characters) const {
  return (has(sign::whole_float) && !has(sign::words)) || longest_padded_ > characters;
}

currency cell_survey::first_currency() const {
  return currencies_ == 0 ? 0 : std::countr_zero(currencies_);
}

dtype cell_survey::value_type(number_style style) const {
  if (has(style.decimal_mark == '.' ? sign::real_with_point : sign::real_with_comma))
    return dtype::f64;
  return has(sign::above_i64) && !has(sign::negative) ? dtype::u64 : dtype::i64;
}

dtype cell_survey::printed_type(number_style style) const {
  if (has(sign::not_printed) || has(sign::beyond_64_bits) || awaits_grouping(style) ||
      (has(sign::blank) && !has(sign::number)) ||
      (style.decimal_mark == ',' && has(sign::sure_point)))
    return dtype::str;
  const dtype type = value_type(style);
  const bool holds_all =
      type == dtype::f64 ? !has(sign::beyond_f64) : !has(sign::above_i64) || !has(sign::negative);
  return holds_all ? type : dtype::str;
}

number_style cell_survey::style(std::optional<char> given_mark, char separator,
                                bool may_be_printed) const {
  if (given_mark) return {*given_mark, true};
  if (has(sign::sure_point)) return {'.', has(sign::grouped_with_point)};
  if (has(sign::sure_comma)) return {',', has(sign::grouped_with_comma)};
  // 1,200 is always in doubt. 1.200 is so between semicolons, and beside integers unless commas
  // part the cells.
  const bool doubts_point =
      separator == ';'
          ? has(sign::doubtful_point)
          : separator != ',' && has(sign::integer) &&
                has(may_be_printed ? sign::doubtful_point_and_zero : sign::doubtful_point);
  return {doubts_point ? ',' : '.'};
}

bool cell_survey::awaits_grouping(number_style style) const {
  return !style.groups &&
         has(style.decimal_mark == '.' ? sign::doubtful_comma : sign::doubtful_point);
}

std::optional<std::string_view> cell_survey::merged_json_kinds() const {
  if (has(sign::json_boolean) && has(sign::json_zero_or_one))
    return "true and false are the keys 1 and 0";
  if (has(sign::json_number) && has(sign::json_string_of_number))
    return "a number and a string of its digits are one key";
  return std::nullopt;
}

}  // namespace kvtool::io
