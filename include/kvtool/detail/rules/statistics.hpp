// The standard deviation and the quantiles, stated once so that every backend gives the same bits.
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

/// A product that the compiler cannot fuse with a sum that takes it.
KVTOOL_HOST_DEVICE inline double unfused_product(double a, double b) {
#if defined(__CUDA_ARCH__)
  return __dmul_rn(a, b);
#else
  const volatile double product = a * b;
  return product;
#endif
}

/// How far a value lies from the rounded mean. Where doubles are too coarse for an integer, the
/// mean is a whole number and the two are subtracted as integers.
KVTOOL_HOST_DEVICE inline double deviation_of(double value, double centre) {
  return unfused_difference(value, centre);
}
KVTOOL_HOST_DEVICE inline double deviation_of(wide_int value, double centre) {
  const auto rounded = [](wide_int whole) {
    return fits<std::int64_t>(whole) ? static_cast<double>(static_cast<std::int64_t>(whole))
                                     : mean_of(whole, 1);
  };
  if (fabs(centre) < 0x1p52) return unfused_difference(rounded(value), centre);
  return rounded(value - static_cast<wide_int>(centre));
}

/// The second pass of a standard deviation. The first finds `centre` with `mean_of`. Both sums are
/// exactly associative and commutative, and the default value is neutral.
///
/// The sum of the deviations would be 0 but for the rounding of `centre`, and corrects for it. For
/// n values the relative error is at most 2^-50 (1 + (2^-51 mean / stddev)^2) + n 2^-78, as long as
/// the squares neither overflow nor underflow.
struct deviation_sums {
  deviation_sums() = default;
  KVTOOL_HOST_DEVICE explicit deviation_sums(double deviation) { add(deviation); }

  KVTOOL_HOST_DEVICE void add(double deviation) {
    deviations.add(deviation);
    squares.add(deviation * deviation);
  }

  KVTOOL_HOST_DEVICE friend deviation_sums operator+(deviation_sums a, const deviation_sums& b) {
    a.deviations = a.deviations + b.deviations;
    a.squares = a.squares + b.squares;
    return a;
  }

  /// Of a sample of `rows` values: NaN for one row, and if any value is not finite.
  [[nodiscard]] KVTOOL_HOST_DEVICE double stddev(std::uint64_t rows, bool of_integers) const {
    if (rows < 2) return __builtin_nan("");
    double squared = squares.value();
    if (squares.specials != 0 || squared > 0x1.FFFFFFFFFFFFFp1023) return squared;
    const auto n = static_cast<double>(rows);
    double drift = deviations.value();
    if (of_integers) {
      // The centre of large integers may be off by thousands. Whole steps take that out exactly.
      const double steps = trunc(drift / n);
      const double rest = fma(-steps, n, drift);
      squared = fma(-steps, drift + rest, squared);
      drift = rest;
    }
    const double spread = unfused_difference(squared, drift * drift / n);
    return spread > 0 ? sqrt(spread / (n - 1)) : 0.0;
  }

  float_sum deviations;
  float_sum squares;
};

/// Where a quantile lies among ascending values: between two places, which may be one.
struct quantile_place {
  /// `share` is from 0 to 1, and there is a row.
  KVTOOL_HOST_DEVICE quantile_place(double share, std::uint64_t rows) {
    const double place = unfused_product(share, static_cast<double>(rows - 1));
    lower = static_cast<std::uint64_t>(place);
    weight = place - static_cast<double>(lower);
    upper = weight == 0 ? lower : lower + 1;
  }

  /// From the values at the two places and the last of all. NaNs come last, and one makes the
  /// result NaN. `Value` is a built-in number: pass a 16-bit float as a float.
  template <class Value>
  [[nodiscard]] KVTOOL_HOST_DEVICE double between(Value low, Value high, Value greatest) const {
    if (greatest != greatest) return __builtin_nan("");
    using exact = std::conditional_t<std::is_floating_point_v<Value>, float_sum, wide_int>;
    double step = 0;
    if constexpr (std::is_floating_point_v<Value>) {
      step = static_cast<double>(high) - low;
    } else {
      step = mean_of(exact{+high} - +low, 1);
    }
    // A median is exact, and so is an end or an infinity. The rest is as in numpy.quantile.
    if (weight == 0 || weight == 0.5 || low - low != 0 || high - high != 0)
      return mean_of(exact(+low) + exact(+high), 2);
    if (step - step != 0) return unfused_product(low, 1 - weight) + unfused_product(high, weight);
    return canonical_float(weight < 0.5
                               ? static_cast<double>(low) + unfused_product(step, weight)
                               : static_cast<double>(high) - unfused_product(step, 1 - weight));
  }

  std::uint64_t lower;
  std::uint64_t upper;
  /// Of the upper place.
  double weight;
};

}  // namespace kvtool::detail
