// The rules for values and counts, stated once for every backend.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/rules/float_sum.hpp>
#include <kvtool/options.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kvtool::detail {

/// What values of type `T` are added in. Other types than numbers are added as they are.
template <class T>
using sum_t = std::conditional_t<std::is_integral_v<T>, wide_int,
                                 std::conditional_t<std::is_floating_point_v<T>, float_sum, T>>;

template <class T>
KVTOOL_HOST_DEVICE constexpr bool fits(wide_int value) {
  constexpr int magnitude_bits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
  constexpr wide_int limit = wide_int{1} << magnitude_bits;
  return value < limit && value >= (std::is_signed_v<T> ? -limit : 0);
}

/// One spelling for zero and one for NaN, so that results match bit for bit across backends.
template <class Float>
KVTOOL_HOST_DEVICE Float canonical_float(Float value) {
  return value != value ? static_cast<Float>(__builtin_nan("")) : value + Float{0};
}

/// The most rows an expansion may have. Totals saturate one above it.
inline constexpr std::uint64_t max_rows = (std::uint64_t{1} << 63) - 1;

struct add_rows {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(std::uint64_t a, std::uint64_t b) const {
    return a > max_rows || b > max_rows || a + b > max_rows ? max_rows + 1 : a + b;
  }
};

KVTOOL_HOST_DEVICE constexpr bool join_keeps(join_kind join, bool in_a, bool in_b) {
  return join == join_kind::outer || (in_a && (in_b || join == join_kind::left));
}

/// The number of bins that reach a key's own: its bin plus one, or 0 for a key that can have no
/// bin because it is below `min` or is not a whole number. Saturates at 2^63.
template <class Key>
KVTOOL_HOST_DEVICE std::uint64_t bins_to_reach(Key key, wide_int min) {
  constexpr std::uint64_t most = std::uint64_t{1} << 63;
  wide_int whole = 0;
  if constexpr (std::is_floating_point_v<Key>) {
    const double real = key;
    if (real >= 0x1p64) return real - real == 0 ? most : 0;
    if (!(real >= -0x1p63) || real != trunc(real)) return 0;
    whole = real < 0 ? wide_int{static_cast<std::int64_t>(real)}
                     : wide_int{static_cast<std::uint64_t>(real)};
  } else {
    whole = +key;
  }
  if (whole < min) return 0;
  return whole - min < most ? static_cast<std::uint64_t>(whole - min) + 1 : most;
}

}  // namespace kvtool::detail
