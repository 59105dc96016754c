// Numbers as kvtool prints them, the same in every locale.
#pragma once

#include <kvtool/column.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "columns/elements.hpp"

namespace kvtool::io {

/// Room for any number at any allowed precision.
inline constexpr std::size_t number_chars = 40;

/// Significant digits for floats. Unset: the fewest that read back exactly.
using precision = std::optional<int>;

/// Writes at most `number_chars`, and returns the end.
template <class T>
char* print_number(char* out, T value, precision digits) {
  char* const end = out + number_chars;
  if constexpr (std::is_integral_v<T>) {
    return std::to_chars(out, end, value).ptr;
  } else {
    if (std::isnan(value)) return std::to_chars(out, end, std::abs(value)).ptr;
    if (digits) return std::to_chars(out, end, value, std::chars_format::general, *digits).ptr;
    const bool plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
    return std::to_chars(out, end, value,
                         plain ? std::chars_format::fixed : std::chars_format::scientific)
        .ptr;
  }
}

/// The number of fewest digits that rounds to the same 16-bit float.
inline double shortest_half(detail::half_format format, std::uint16_t bits) {
  double shortest = format.widen(bits);
  for (int digits = 1; std::isfinite(shortest); ++digits) {
    std::array<char, number_chars> text{};
    std::from_chars(text.data(), print_number(text.data(), double{format.widen(bits)}, digits),
                    shortest);
    if (format.round(shortest) == bits) break;
  }
  return shortest;
}

inline char* print_element(char* out, const column_view& numbers, std::size_t row,
                           precision digits) {
  if (detail::is_half(numbers.type())) {
    return print_number(out,
                        shortest_half(detail::format_of(numbers.type()),
                                      detail::load<std::uint16_t>(numbers.bytes(), row)),
                        digits);
  }
  return detail::with_type(numbers.type(), [&]<class T>(T) {
    return print_number(out, detail::load<T>(numbers.bytes(), row), digits);
  });
}

inline std::string element_text(column_view numbers, std::size_t row, precision digits = {}) {
  if (numbers.is_missing(row)) return {};
  if (detail::is_text(numbers.type())) return std::string(numbers.string_at(row));
  std::string text(number_chars, '\0');
  text.resize(
      static_cast<std::size_t>(print_element(text.data(), numbers, row, digits) - text.data()));
  return text;
}

inline double element_value(column_view numbers, std::size_t row) {
  return detail::value_reader(numbers).number(row);
}

}  // namespace kvtool::io
