// The two 16-bit floats, handled as bits so that no CUDA header or compiler extension is needed.
#pragma once

#include <kvtool/detail/config.hpp>

#include <cstdint>

namespace kvtool::detail {

struct half_format {
  static constexpr std::uint32_t sign = 0x8000;

  KVTOOL_HOST_DEVICE static constexpr half_format ieee() { return {10}; }
  KVTOOL_HOST_DEVICE static constexpr half_format brain() { return {7}; }

  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr std::uint32_t infinity() const {
    return sign - (1U << fraction_bits);
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr std::uint32_t quiet_nan() const {
    return infinity() | infinity() >> 1;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr int bias() const {
    return (1 << (14 - fraction_bits)) - 1;
  }

  /// The same number as an f32, which holds every one exactly.
  [[nodiscard]] KVTOOL_HOST_DEVICE float widen(std::uint16_t stored) const {
    if (fraction_bits == brain().fraction_bits)
      return detail::bit_cast<float>(std::uint32_t{stored} << 16);
    const std::uint32_t magnitude = stored & (sign - 1);
    constexpr std::uint32_t rebias = (127 - 15) << 23;
    const std::uint32_t bits =
        magnitude < 0x400
            ? detail::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
            : (magnitude << 13) + (magnitude >= infinity() ? 2 * rebias : rebias);
    return detail::bit_cast<float>(bits | (stored & sign) << 16);
  }

  /// `value` rounded once, to the nearest and on a tie to even.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint16_t round(double value) const {
    if (value != value) return static_cast<std::uint16_t>(quiet_nan());
    const auto bits = detail::bit_cast<std::uint64_t>(value);
    const auto negative = static_cast<std::uint32_t>(bits >> 48) & sign;
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + bias();
    const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) return static_cast<std::uint16_t>(negative);
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
    const std::uint64_t whole = (bits & (hidden_bit - 1)) | hidden_bit;
    const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
    // The hidden bit adds the last one to the exponent, and a carry out of the fraction another.
    const std::uint64_t magnitude =
        ((whole + below_half + (whole >> dropped & 1)) >> dropped) +
        (static_cast<std::uint64_t>(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
    return static_cast<std::uint16_t>(negative | (magnitude < infinity() ? magnitude : infinity()));
  }

  /// A code in the keys' order, by the rules of `key_codec`.
  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr std::uint16_t encode(std::uint16_t stored) const {
    const std::uint32_t magnitude = stored & (sign - 1);
    if (magnitude > infinity()) return static_cast<std::uint16_t>(sign + quiet_nan());
    return static_cast<std::uint16_t>((stored & sign) != 0 ? sign - magnitude : sign + magnitude);
  }
  KVTOOL_HOST_DEVICE static constexpr std::uint16_t decode(std::uint16_t code) {
    return static_cast<std::uint16_t>(code >= sign ? code - sign : (sign - code) | sign);
  }

  int fraction_bits;
};

}  // namespace kvtool::detail
