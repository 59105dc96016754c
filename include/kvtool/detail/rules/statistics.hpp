// The standard deviation and the median, stated once so that every backend gives the same bits.
#pragma once

#include <kvtool/detail/rules/arithmetic.hpp>

#include <cmath>
#include <cstdint>

namespace kvtool::detail {

/// The mean of `rows` values whose unrounded sum is `total`.
KVTOOL_HOST_DEVICE inline double mean_of(wide_int total, std::uint64_t rows) {
  return scaled_quotient(total, 0, static_cast<double>(rows));
}
KVTOOL_HOST_DEVICE inline double mean_of(const float_sum& total, std::uint64_t rows) {
  return canonical_float(total.value(static_cast<double>(rows)));
}

/// a - b, which the compiler cannot fuse with a product that made either.
KVTOOL_HOST_DEVICE inline double unfused_difference(double a, double b) {
#if defined(__CUDA_ARCH__)
  return __dsub_rn(a, b);
#else
  return a - b;  // No caller passes a product.
#endif
}

/// The second pass of a standard deviation. The first finds `centre` with `mean_of`. Both sums are
/// exactly associative and commutative, and the default value is neutral.
///
/// The sum of the deviations would be 0 but for the rounding of `centre`, and corrects for it. For
/// n values the relative error is at most 2^-50 (1 + (2^-51 mean / stddev)^2) + n 2^-78, as long as
/// the squares neither overflow nor underflow.
struct deviation_sums {
  deviation_sums() = default;
  KVTOOL_HOST_DEVICE deviation_sums(double value, double centre) { add(value, centre); }

  KVTOOL_HOST_DEVICE void add(double value, double centre) {
    const double deviation = unfused_difference(value, centre);
    deviations.add(deviation);
    squares.add(deviation * deviation);
  }

  KVTOOL_HOST_DEVICE friend deviation_sums operator+(deviation_sums a, const deviation_sums& b) {
    a.deviations = a.deviations + b.deviations;
    a.squares = a.squares + b.squares;
    return a;
  }

  /// Of a sample of `rows` values: NaN for one row, and if any value is not finite.
  [[nodiscard]] KVTOOL_HOST_DEVICE double stddev(std::uint64_t rows) const {
    if (rows < 2) return __builtin_nan("");
    const double squared = squares.value();
    if (squares.specials != 0 || squared > 0x1.FFFFFFFFFFFFFp1023) return squared;
    const auto n = static_cast<double>(rows);
    const double drift = deviations.value();
    const double spread = unfused_difference(squared, drift * drift / n);
    return spread > 0 ? sqrt(spread / (n - 1)) : 0.0;
  }

  float_sum deviations;
  float_sum squares;
};

/// The places of the middle two among `rows` ascending values. They are one place if `rows` is odd.
KVTOOL_HOST_DEVICE constexpr std::uint64_t lower_middle(std::uint64_t rows) {
  return (rows - 1) / 2;
}
KVTOOL_HOST_DEVICE constexpr std::uint64_t upper_middle(std::uint64_t rows) { return rows / 2; }

/// The median of values in the keys' order, from the middle two and the last. NaNs come last, and
/// one makes the median NaN. `Value` is a built-in number: pass a 16-bit float as a float.
template <class Value>
KVTOOL_HOST_DEVICE double median_of(Value lower, Value upper, [[maybe_unused]] Value greatest) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (greatest != greatest) return __builtin_nan("");
    return mean_of(float_sum(lower) + float_sum(upper), 2);
  } else {
    return mean_of(wide_int{+lower} + +upper, 2);
  }
}

}  // namespace kvtool::detail
