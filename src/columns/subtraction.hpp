// One row of a difference, as both tuned engines compute it.
#pragma once

#include "columns/elements.hpp"

namespace kvtool::detail {

/// The rows of one side that share a key.
struct row_range {
  std::size_t first;
  std::size_t size;
};

#if defined(__CUDACC__)
__noinline__
#endif
    KVTOOL_HOST_DEVICE inline double sum_of_many(value_reader values, row_range rows) {
  float_sum sum;
  for (std::size_t i = 0; i < rows.size; ++i) sum.add(values.real(rows.first + i));
  return sum.value();
}

/// What a float_sum of the rows gives, without one where the hardware gives the same.
KVTOOL_HOST_DEVICE inline double sum_of(const value_reader& values, row_range rows) {
  if (rows.size == 0) return 0;
  const double first = values.real(rows.first);
  if (rows.size == 1) return first;
  if (rows.size == 2) {
    const double second = values.real(rows.first + 1);
    if (fabs(first) <= 0x1p25 * fabs(second) && fabs(second) <= 0x1p25 * fabs(first))
      return first + second;
  }
  return sum_of_many(values, rows);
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
    store_real(out, result, row, sum_of(a, in_a) - sum_of(b, in_b));
    return true;
  }

  value_reader a;
  value_reader b;
  dtype result;
  std::byte* out;
};

}  // namespace kvtool::detail
