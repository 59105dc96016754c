// The commonest spellings of a number, read eight digits at a time without a branch on their
// length. They read up to 16 bytes past the cell. What they refuse may still be a number.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "columns/token_scanner.hpp"

namespace kvtool::io {

inline constexpr std::array<std::uint64_t, 9> powers_of_ten{
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

inline std::uint64_t word_from(const char* chars) {
  std::uint64_t word = 0;
  std::memcpy(&word, chars, sizeof(word));
  return word;
}

/// `size` is from 1 to 8.
[[gnu::always_inline]] inline bool quick_digits(const char* chars, std::size_t size,
                                                std::uint64_t& value) {
  // The shift drops what follows the cell, and brings in leading zeros.
  const std::uint64_t digits = (word_from(chars) ^ 0x3030303030303030U) << (64 - 8 * size);
  const std::uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFU;
  const std::uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFFU;
  value = (fours * 10000 + (fours >> 32)) & 0xFFFFFFFFU;
  return ((digits | (digits + 0x0606060606060606U)) & 0xF0F0F0F0F0F0F0F0U) == 0;
}

/// An integer of up to 16 digits, as kvtool prints it.
[[gnu::always_inline]] inline bool quick_integer(std::string_view text, std::int64_t& value) {
  const std::size_t minus = *text.data() == '-' ? 1 : 0;
  const char* chars = text.data() + minus;
  const std::size_t size = text.size() - minus;
  std::uint64_t magnitude = 0;
  if (size - 1 < 8) {
    if (!quick_digits(chars, size, magnitude)) return false;
  } else {
    std::uint64_t low = 0;
    if (size - 1 >= 16 || !quick_digits(chars, size - 8, magnitude) ||
        !quick_digits(chars + size - 8, 8, low))
      return false;
    magnitude = magnitude * powers_of_ten[8] + low;
  }
  value = static_cast<std::int64_t>((magnitude ^ -minus) + minus);
  return (static_cast<int>(*chars != '0') | static_cast<int>(text.size() == 1)) != 0;
}

/// Up to 7 digits, and perhaps `mark` and up to 8 more. Both sides of the division are then exact,
/// so it rounds correctly.
[[gnu::always_inline]] inline bool quick_decimal(std::string_view text, char mark, double& value) {
  const std::uint64_t minus = *text.data() == '-' ? 1 : 0;
  const char* chars = text.data() + minus;
  const std::size_t size = text.size() - minus;
  const std::size_t whole_size = std::min<std::size_t>(
      size, std::countr_zero(detail::bytes_between(word_from(chars), mark, mark)) / 8);
  std::uint64_t whole = 0;
  if (whole_size - 1 >= 7 || !quick_digits(chars, whole_size, whole)) return false;
  if (whole_size > 1 && *chars == '0') return false;
  std::uint64_t fraction = 0;
  std::size_t places = 0;
  if (whole_size != size) {
    places = size - whole_size - 1;
    if (places - 1 >= 8 || !quick_digits(chars + whole_size + 1, places, fraction)) return false;
  }
  const auto scale = static_cast<std::int64_t>(powers_of_ten[places]);
  const double magnitude =
      static_cast<double>(static_cast<std::int64_t>(whole * scale + fraction)) /
      static_cast<double>(scale);
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) | minus << 63);
  return true;
}

}  // namespace kvtool::io
