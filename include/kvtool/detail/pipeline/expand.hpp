// Expansion by counts: on the tuned engine where it applies, otherwise through
// permutation iterators.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/segments.hpp>

#include <thrust/binary_search.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Checks the counts, writes where each row's run ends in the output, and returns the total.
template <class Policy, class Counts>
std::size_t scan_counts(Policy& policy, Counts counts, std::size_t rows, std::uint64_t* ends) {
  static_assert(std::is_integral_v<value_t<Counts>>, "counts must be integers");
  if (rows == 0) return 0;
  if constexpr (std::is_signed_v<value_t<Counts>>) {
    const std::size_t row = first_row_where(policy, counts, rows, _1 < 0);
    if (row != rows) fail_negative_count(row);
  }
  const auto lengths =
      thrust::make_transform_iterator(counts, convert_from<std::uint64_t, value_t<Counts>>());
  thrust::inclusive_scan(policy, lengths, detail::advanced(lengths, rows), ends, add_rows());
  const std::uint64_t total = detail::fetch(policy, ends + rows - 1);
  if (total > max_rows) fail_too_many_rows(first_row_where(policy, ends, rows, _1 > max_rows));
  return total;
}

/// Maps a row of the output to the row of the input that it repeats.
struct source_row {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t output_row) const {
    return thrust::upper_bound(thrust::seq, ends, ends + rows,
                               static_cast<std::uint64_t>(output_row)) -
           ends;
  }

  const std::uint64_t* ends = nullptr;
  std::size_t rows = 0;
};

template <class Policy, class Values, class Counts, class Out>
std::size_t run_expand(Policy& policy, Values values, std::size_t rows, Counts counts, Out out) {
  static_assert(std::is_integral_v<value_t<Counts>>, "counts must be integers");
  keep_apart(values, rows, out);
  keep_apart(counts, rows, out);
  return public_call(policy, "expand", [&] {
    if constexpr (is_tuned_v<Policy, cell_t<Values>, value_t<Counts>>) {
      const staged_input<Policy, Values> value_input(policy, values, rows);
      const staged_input<Policy, Counts> count_input(policy, counts, rows);
      staged_output<cell_t<Values>, Policy, Out> repeated(policy, out, width_of(values));
      const std::size_t total = ops::expand(policy_site<Policy>(policy), value_input.matrix(),
                                            count_input.cells(), repeated);
      repeated.finish(total);
      return total;
    } else {
      temporary<std::uint64_t, Policy> ends(policy, rows);
      const std::size_t total = scan_counts(policy, counts, rows, raw(ends));
      copy_rows(policy, values, by_row(source_row{raw(ends), rows}), total, out);
      return total;
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
