#pragma once

#include <kvtool/detail/config.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kvtool {

/// Bins of equal width over [low, high], as numpy.histogram makes them: each holds its left edge,
/// and the last holds `high` too.
struct equal_bins {
  /// The left edge of `bin`, in the precision that `Value`s are compared in.
  template <class Value = double>
  [[nodiscard]] KVTOOL_HOST_DEVICE double edge(std::size_t bin) const {
    using precision = std::conditional_t<std::is_same_v<Value, float>, float, double>;
    if (bin == bins) return static_cast<precision>(high);
    // Volatile, so that no compiler fuses the product into the sum and rounds differently.
    const volatile double offset =
        static_cast<double>(bin) * ((high - low) / static_cast<double>(bins));
    return static_cast<precision>(offset + low);
  }

  /// The bin of `value`, or `bins` if it is outside the range or NaN.
  template <class Value>
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t bin_of(Value value) const {
    const auto real = static_cast<double>(value);
    if (!(real >= edge<Value>(0) && real <= edge<Value>(bins))) return bins;
    const double guess = (real - low) / (high - low) * static_cast<double>(bins);
    auto bin = guess >= static_cast<double>(bins) ? bins - 1
               : guess > 0                        ? static_cast<std::size_t>(guess)
                                                  : 0;
    while (real < edge<Value>(bin)) --bin;
    while (bin + 1 < bins && real >= edge<Value>(bin + 1)) ++bin;
    return bin;
  }

  double low = 0;
  double high = 1;
  std::size_t bins = 10;
  /// Ignore values outside the range, as NumPy does, instead of throwing key_out_of_range.
  bool drop_outside = false;
};

}  // namespace kvtool
