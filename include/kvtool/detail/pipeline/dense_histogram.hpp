// The dense histogram: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/segments.hpp>

#include <thrust/binary_search.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Key>
struct key_reach {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(Key key) const {
    return bins_to_reach(as_number(key), min.value());
  }

  any_integer min;
};

struct bin_names {
  std::string operator()(std::size_t bin) const { return describe(min.value() + bin); }

  any_integer min;
};

template <class Keys>
constexpr bool require_numeric_keys() {
  constexpr bool numeric = std::is_arithmetic_v<number_t<value_t<Keys>>>;
  static_assert(numeric, "a histogram with bins needs keys that are numbers");
  return numeric;
}

/// Writes each key's bin, checks them, and returns the number of bins. A key that has none gets at
/// least that number.
template <class Policy, class Keys>
std::size_t find_bins(Policy& policy, Keys keys, std::size_t rows, const dense_options& options,
                      std::uint64_t* bin_of) {
  thrust::transform(policy, keys, detail::advanced(keys, rows), bin_of,
                    key_reach<value_t<Keys>>{options.min});
  const std::size_t bins =
      checked_bins(options, thrust::reduce(policy, bin_of, bin_of + rows, std::uint64_t{0},
                                           thrust::maximum<std::uint64_t>()));
  thrust::transform(policy, bin_of, bin_of + rows, bin_of, _1 - std::uint64_t{1});
  if (!options.drop_outside) {
    const std::size_t row = first_row_where(policy, bin_of, rows, _1 >= bins);
    if (row != rows) fail_outside_bins(names_of(policy, keys)(row), options.min.value(), bins);
  }
  return bins;
}

template <class Policy, class Keys, class CountsOut>
void pipeline_dense_histogram(Policy& policy, Keys keys, std::size_t rows, CountsOut counts_out,
                              const dense_options& options) {
  temporary<std::uint64_t, Policy> storage(policy, rows);
  std::uint64_t* bin_of = raw(storage);
  const std::size_t bins = find_bins(policy, keys, rows, options, bin_of);
  detail::sort_keys(policy, bin_of, rows, thrust::less<std::uint64_t>());
  temporary<std::int64_t, Policy> starts(policy, bins + 1);
  const thrust::counting_iterator<std::uint64_t> edges(0);
  thrust::lower_bound(policy, bin_of, bin_of + rows, edges, detail::advanced(edges, bins + 1),
                      raw(starts));
  copy_exactly(policy, bin_names{options.min}, by_row(segment_length{raw(starts)}), bins,
               counts_out.reserve(bins));
}

template <class Policy, class Keys, class CountsOut>
void run_dense_histogram(Policy& policy, Keys keys, std::size_t rows, CountsOut counts_out,
                         const dense_options& options) {
  keep_apart(keys, rows, counts_out);
  public_call(policy, "dense_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Keys>>) {
      const staged_input<Policy, Keys> input(policy, keys, rows);
      staged_output<count_for_t<CountsOut>, Policy, CountsOut> counts(policy, counts_out);
      counts.finish(ops::dense_reduce(policy_site<Policy>(policy), input.cells(), nullptr,
                                      reduce_op::count, options, counts),
                    bin_names{options.min});
    } else if constexpr (require_numeric_keys<Keys>()) {
      pipeline_dense_histogram(policy, keys, rows, counts_out, options);
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
