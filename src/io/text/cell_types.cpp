#include "io/text/cell_types.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "columns/elements.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, value);
  return status == std::errc() && stop == end;
}

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

/// Whether the mark at `at` is placed as in 1,234.
bool may_group_thousands(std::string_view digits, std::size_t at) {
  return at >= 1 && at <= 3 && digits.front() != '0' && digits.size() == at + 4;
}

/// Of a real number: whether it has no plus sign, leading zero or capital.
bool is_plainly_spelled(std::string_view text) {
  const std::string_view digits = without_sign(text);
  if (digits == "nan" || digits == "inf") return !text.starts_with('+');
  const std::string_view whole = digits.substr(0, digits.find_first_of(".e"));
  const std::size_t exponent = digits.find('e');
  return !text.starts_with('+') && all_digits(whole) &&
         (whole.size() == 1 || whole.front() != '0') && digits.find('E') == npos &&
         (exponent == npos || !all_digits(digits.substr(exponent + 1)));
}

}  // namespace

bool parse_number(std::string_view text, dtype type, char decimal_mark, std::byte* out) {
  std::string respelled;
  if (decimal_mark == ',' && detail::is_float(type)) {
    if (text.find('.') != npos) return false;
    respelled = text;
    std::ranges::replace(respelled, ',', '.');
    text = respelled;
  }
  return detail::with_type(type,
                           [&]<class T>(T) { return parse_whole(text, *detail::typed<T>(out)); });
}

bool is_number(std::string_view text) {
  double value = 0;
  return parse_number(text, dtype::f64, text.find(',') != npos ? ',' : '.',
                      reinterpret_cast<std::byte*>(&value));
}

void cell_survey::add(std::string_view text) {
  const std::string_view digits = without_sign(text);
  if (all_digits(digits)) {
    const bool minus = text.starts_with('-');
    bool fits = true;
    if (std::int64_t narrow = 0; digits.size() > 18 && !parse_whole(text, narrow)) {
      std::uint64_t wide = 0;
      fits = parse_whole(text, wide);
      above_i64_ = above_i64_ || fits;
    }
    negative_ = negative_ || minus;
    if (!fits || text.starts_with('+') || (digits.front() == '0' && text.size() > 1))
      other_than_integers_ = other_than_numbers_ = true;
    return;
  }
  other_than_integers_ = true;
  if (!is_number(text)) {
    other_than_numbers_ = true;
    return;
  }
  reals_ = true;
  other_than_numbers_ = other_than_numbers_ || !is_plainly_spelled(text);
  const std::size_t mark = digits.find_first_of(".,");
  if (mark == npos) return;
  const bool comma = digits[mark] == ',';
  any_comma_ = any_comma_ || comma;
  if (!may_group_thousands(digits, mark)) (comma ? sure_comma_ : sure_point_) = true;
}

void cell_survey::add(const cell_survey& other) {
  for (const auto flag :
       {&cell_survey::other_than_integers_, &cell_survey::other_than_numbers_,
        &cell_survey::negative_, &cell_survey::above_i64_, &cell_survey::reals_,
        &cell_survey::sure_point_, &cell_survey::sure_comma_, &cell_survey::any_comma_}) {
    this->*flag = this->*flag || other.*flag;
  }
}

}  // namespace kvtool::io
