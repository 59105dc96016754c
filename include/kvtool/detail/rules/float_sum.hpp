#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/rules/equal_parts.hpp>

#include <cmath>
#include <cstdint>

namespace kvtool::detail {

/// `total` rounded once to the nearest double, divided by `divisor`, times 2^scale.
KVTOOL_HOST_DEVICE inline double scaled_quotient(wide_int total, int scale, double divisor) {
  auto magnitude = static_cast<wide_uint>(total < 0 ? -total : total);
  // What falls off leaves a sticky bit, which is all that the rounding needs of it.
  const int excess = bit_width(static_cast<std::uint64_t>(magnitude >> 64));
  const bool inexact = (magnitude & ((wide_uint{1} << excess) - 1)) != 0;
  magnitude = magnitude >> excess | (inexact ? 1 : 0);
  scale += excess;
  const auto rounded = static_cast<double>(static_cast<std::uint64_t>(magnitude));
  return ldexp((total < 0 ? -rounded : rounded) / divisor, scale);
}

/// A sum of doubles whose bits do not depend on the order or grouping of the additions.
///
/// The exponent range is cut into fixed 26-bit digits. A double covers three adjacent digits. The
/// sum keeps the highest digit position any term has reached and the three below it, and adds each
/// in an integer of its own, without carries. What a term gives to a digit depends on that term
/// alone, so addition is exactly associative and commutative.
///
/// Only parts below 2^-78 of the largest term are dropped. The digits hold 2^37 terms.
struct float_sum {
  static constexpr int digit_bits = 26;
  static constexpr int digit_count = 4;
  static constexpr std::uint32_t saw_plus_infinity = 1;
  static constexpr std::uint32_t saw_minus_infinity = 2;
  static constexpr std::uint32_t saw_nan = saw_plus_infinity | saw_minus_infinity;

  /// The number of a double's lowest bit, counting from 2^-1074. Infinities and NaNs have none.
  KVTOOL_HOST_DEVICE static std::uint32_t lowest_bit_of(double value) {
    const auto exponent =
        static_cast<std::uint32_t>(detail::bit_cast<std::uint64_t>(value) >> 52) & 0x7FFU;
    return exponent == 0 || exponent == 0x7FF ? 0 : exponent - 1;
  }

  KVTOOL_HOST_DEVICE static std::int32_t position_of(double value) {
    return static_cast<std::int32_t>(lowest_bit_of(value) / digit_bits);
  }

  /// A double as the upper three digits of a sum at its own position.
  struct term {
    KVTOOL_HOST_DEVICE explicit term(double value) : position(position_of(value)) {
      constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
      const auto bits = detail::bit_cast<std::uint64_t>(value);
      const bool negative = (bits >> 63) != 0;
      const auto exponent = static_cast<std::uint32_t>(bits >> 52) & 0x7FFU;
      std::uint64_t mantissa = bits & (hidden_bit - 1);
      if (exponent == 0x7FF) {
        specials = mantissa != 0 ? saw_nan : negative ? saw_minus_infinity : saw_plus_infinity;
        return;
      }
      if (exponent != 0) mantissa |= hidden_bit;
      const std::uint32_t shift = lowest_bit_of(value) % digit_bits;
      const std::uint64_t upper = mantissa >> (digit_bits - shift);
      const std::uint64_t parts[3] = {mantissa << shift, upper, upper >> digit_bits};
      for (int i = 0; i < 3; ++i) {
        const auto digit = static_cast<std::int32_t>(parts[i] & ((1U << digit_bits) - 1));
        digits[i] = digit * (1 - 2 * static_cast<std::int32_t>(negative));
      }
    }

    std::int32_t position;
    std::int32_t digits[3] = {};
    std::uint32_t specials = 0;
  };

  float_sum() = default;
  KVTOOL_HOST_DEVICE explicit float_sum(double value) { add(value); }

  [[gnu::always_inline]] KVTOOL_HOST_DEVICE void add(double value) {
    const term added(value);
    if (added.position > position) raise_to(added.position);
    const std::int32_t below = position - added.position;
    const auto [low, middle, high] = added.digits;
    specials |= added.specials;
#if !defined(__CUDA_ARCH__)
    // An index costs a CPU less than selecting. On a GPU it would take the digits out of registers.
    if (below <= 1) {
      digits[1 - below] += low;
      digits[2 - below] += middle;
      digits[3 - below] += high;
      return;
    }
#endif
    digits[3] += below == 0 ? high : 0;
    digits[2] += below == 0 ? middle : below == 1 ? high : 0;
    digits[1] += below == 0 ? low : below == 1 ? middle : below == 2 ? high : 0;
    digits[0] += below == 1 ? low : below == 2 ? middle : below == 3 ? high : 0;
  }

  /// Moves the kept digits up to `target`, dropping those that fall off the bottom.
  KVTOOL_HOST_DEVICE void raise_to(std::int32_t target) {
    if (target - position >= digit_count) {
      for (std::int64_t& digit : digits) digit = 0;
      position = target;
    }
    for (int step = 0; position + step < target; ++step) {
      digits[0] = digits[1];
      digits[1] = digits[2];
      digits[2] = digits[3];
      digits[3] = 0;
    }
    if (position < target) position = target;
  }

  KVTOOL_HOST_DEVICE friend float_sum operator+(float_sum a, float_sum b) {
    a.raise_to(b.position);
    b.raise_to(a.position);
    for (int i = 0; i < digit_count; ++i) a.digits[i] += b.digits[i];
    a.specials |= b.specials;
    return a;
  }

  /// The sum, rounded once to the nearest double, then divided by `divisor`.
  [[nodiscard]] KVTOOL_HOST_DEVICE double value(double divisor = 1) const {
    if (specials != 0) {
      return detail::bit_cast<double>(specials == saw_nan             ? 0x7FF8000000000000U
                                      : specials == saw_plus_infinity ? 0x7FF0000000000000U
                                                                      : 0xFFF0000000000000U);
    }
    int scale = (position - 1) * digit_bits - 1074;
    // Most sums are two halves that each fit a double, and adding those rounds once.
    constexpr std::int64_t radix = std::int64_t{1} << digit_bits;
    const std::int64_t second = digits[1] + (digits[0] >> digit_bits);
    const std::int64_t third = digits[2] + (second >> digit_bits);
    const std::int64_t top = digits[3] + (third >> digit_bits);
    if (top >= -2 * radix && top < 2 * radix) {
      const double rounded =
          static_cast<double>(top * radix + (third & (radix - 1))) * 0x1p52 +
          static_cast<double>((second & (radix - 1)) * radix + (digits[0] & (radix - 1)));
      return ldexp(divisor == 1 ? rounded : rounded / divisor, scale);
    }
    constexpr wide_int base = radix;
    const wide_int upper =
        (digits[3] * base + digits[2]) * base + digits[1] + (digits[0] >> digit_bits);
    const wide_int lowest = digits[0] & (base - 1);
    // Past 2^100 the lowest digit can only break a tie, so one sticky bit stands for it.
    const bool large = upper >= (wide_int{1} << 100) || upper < -(wide_int{1} << 100);
    const wide_int total = large ? upper | (lowest != 0 ? 1 : 0) : upper * base + lowest;
    if (large) scale += digit_bits;
    return scaled_quotient(total, scale, divisor);
  }

  /// digits[i] counts units of 2^(26 * (position + i - 1) - 1074).
  std::int64_t digits[digit_count] = {};
  std::int32_t position = 0;
  std::uint32_t specials = 0;
};

}  // namespace kvtool::detail
