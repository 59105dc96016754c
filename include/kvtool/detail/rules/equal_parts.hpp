#pragma once

#include <kvtool/detail/config.hpp>

#include <cstdint>

namespace kvtool::detail {

KVTOOL_HOST_DEVICE inline int bit_width(std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

/// Cuts [low, high] into parts of equal width. Codes outside join the nearest part.
template <class Code>
struct equal_parts {
  equal_parts() = default;

  /// At most `parts` parts: fewer if the range has fewer codes.
  KVTOOL_HOST_DEVICE equal_parts(Code first, Code last, std::uint32_t parts)
      : low(first), high(last) {
    const int bits = bit_width(last - first);
    shift = bits > 32 ? bits - 32 : 0;
    const std::uint64_t steps = (static_cast<std::uint64_t>(last - first) >> shift) + 1;
    const std::uint64_t exact = (std::uint64_t{parts} << 32) / steps;
    scale = exact > 0xFFFFFFFFU ? 0xFFFFFFFFU : static_cast<std::uint32_t>(exact);
  }

  template <class Other>
  explicit equal_parts(const equal_parts<Other>& other)
      : low(static_cast<Code>(other.low)),
        high(static_cast<Code>(other.high)),
        shift(other.shift),
        scale(other.scale) {}

  /// The part of a code that is known to lie in the range.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint32_t inside(Code code) const {
    const auto step =
        static_cast<std::uint32_t>(sizeof(Code) > 4 ? (code - low) >> shift : code - low);
    return static_cast<std::uint32_t>((std::uint64_t{step} * scale) >> 32);
  }

  KVTOOL_HOST_DEVICE std::uint32_t operator()(Code code) const {
    code = code < low ? low : code;
    return inside(code > high ? high : code);
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint32_t size() const { return inside(high) + 1; }

  Code low = 0;
  Code high = 0;
  int shift = 0;
  /// Parts per step, in units of 2^-32.
  std::uint32_t scale = 0;
};

}  // namespace kvtool::detail
