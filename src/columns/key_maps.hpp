// Order-preserving maps from codes to small numbers: the only way a key ever picks a counter.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/rules/equal_parts.hpp>

#include <cstdint>

namespace kvtool::detail {

template <class T>
KVTOOL_HOST_DEVICE constexpr T divide_up(T value, std::uint64_t divisor) {
  return static_cast<T>((value + divisor - 1) / divisor);
}

/// The codes low + (bin << shift), for each bin below `bins`.
struct key_window {
  std::uint64_t low = 0;
  std::uint64_t bins = 0;
  /// Low bits that all the window's codes share.
  int shift = 0;
};

/// The part of a dense histogram's bins that keys of an integer type can reach.
struct dense_window {
  key_window window;
  /// The histogram's bin for the window's first code.
  std::uint64_t first_bin = 0;
};

inline dense_window reachable_bins(int key_bits, bool is_signed, wide_int min, std::uint64_t bins) {
  const wide_int first = min + (is_signed ? wide_int{1} << (key_bits - 1) : 0);
  const wide_int codes = wide_int{1} << key_bits;
  const wide_int low = first < 0 ? 0 : first;
  const wide_int end = first + bins > codes ? codes : first + bins;
  if (end <= low) return {};
  return {{static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(end - low), 0},
          static_cast<std::uint64_t>(low - first)};
}

}  // namespace kvtool::detail
