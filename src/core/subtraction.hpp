// One row of a difference, as both tuned engines compute it.
#pragma once

#include "core/elements.hpp"

namespace kvtool::detail {

/// The rows of one side that share a key.
struct row_range {
  std::size_t first;
  std::size_t size;
};

#if defined(__CUDACC__)
__noinline__
#endif
    KVTOOL_HOST_DEVICE inline double
    sum_of_many(value_reader values, row_range rows) {
  float_sum sum;
  for (std::size_t i = 0; i < rows.size; ++i) sum = sum + float_sum(values.real(rows.first + i));
  return sum.value();
}

struct subtraction {
  /// Stores row `row`. Returns false if the result does not fit.
  [[nodiscard]] KVTOOL_HOST_DEVICE bool put(std::size_t row, row_range in_a, row_range in_b) const {
    if (result == dtype::i64) {
      wide_int total = 0;
      for (std::size_t i = 0; i < in_a.size; ++i) total += a.integer(in_a.first + i);
      for (std::size_t i = 0; i < in_b.size; ++i) total -= b.integer(in_b.first + i);
      store(out, row, static_cast<std::int64_t>(total));
      return fits<std::int64_t>(total);
    }
    double left = in_a.size != 0 ? a.real(in_a.first) : 0;
    double right = in_b.size != 0 ? b.real(in_b.first) : 0;
    if (in_a.size > 1) left = sum_of_many(a, in_a);
    if (in_b.size > 1) right = sum_of_many(b, in_b);
    if (result == dtype::f64) {
      store(out, row, canonical_float(left - right));
    } else {
      store(out, row, canonical_float(static_cast<float>(left - right)));
    }
    return true;
  }

  value_reader a;
  value_reader b;
  dtype result;
  std::byte* out;
};

}  // namespace kvtool::detail
