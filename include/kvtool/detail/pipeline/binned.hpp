// Weighted bins and bins of equal width: on the tuned engine where it applies, otherwise as Thrust
// pipelines.
#pragma once

#include <kvtool/detail/pipeline/dense_histogram.hpp>
#include <kvtool/detail/pipeline/groups.hpp>
#include <kvtool/equal_bins.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// A row that has no bin weighs nothing, so that it cannot overflow.
template <class Weights>
struct weight_in_bins {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE value_t<Weights> operator()(std::int64_t row) const {
    return outside(row) ? value_t<Weights>{} : value_t<Weights>(weights[row]);
  }

  Weights weights;
  has_no_bin outside;
};

template <class Total>
struct spread_total {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE void operator()(std::int64_t row) const {
    if (reach[row] - 1 < bins) dense[reach[row] - 1] = totals[row];
  }

  const std::uint64_t* reach;
  const Total* totals;
  Total* dense;
  std::uint64_t bins;
};

template <class Policy, class Keys, class Weights, class TotalsOut>
void pipeline_weighted(Policy& policy, Keys keys, std::size_t rows, Weights weights,
                       TotalsOut totals_out, const dense_options& options) {
  using total = total_t<value_t<Weights>>;
  temporary<std::uint64_t, Policy> reach(policy, rows);
  const std::size_t bins = find_bins(policy, keys, rows, options, raw(reach));
  const sorted_groups<Policy, std::uint64_t> groups(policy, raw(reach), rows, input_order::any,
                                                    key_less<std::uint64_t>());
  temporary<std::uint64_t, Policy> used(policy, groups.size());
  temporary<total, Policy> totals(policy, groups.size());
  groups.write_keys_to(to_iterator(raw(used)));
  const bin_names names{options.min};
  groups.reduce_named(
      [&](std::size_t id) { return names(detail::fetch(policy, raw(used) + id) - 1); },
      by_row(weight_in_bins<Weights>{weights, {raw(reach), bins}}), to_iterator(raw(totals)),
      kvtool::sum);
  temporary<total, Policy> dense(policy, bins);
  thrust::fill_n(policy, raw(dense), bins, total{});
  thrust::for_each(policy, row_number(0), row_number(groups.size()),
                   spread_total<total>{raw(used), raw(totals), raw(dense), bins});
  copy_exactly(policy, names, raw(dense), bins, totals_out.reserve(bins));
}

template <class Policy, class Keys, class Weights, class TotalsOut>
void run_weighted(Policy& policy, Keys keys, std::size_t rows, Weights weights,
                  TotalsOut totals_out, const dense_options& options) {
  public_call(policy, "weighted_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Keys>, value_t<Weights>>) {
      const staged_input<Policy, Keys> key_input(policy, keys, rows);
      const staged_input<Policy, Weights> weight_input(policy, weights, rows);
      staged_output<total_t<value_t<Weights>>, Policy, TotalsOut> totals(policy, totals_out);
      totals.finish(
          cuda_weighted_histogram(policy_call<Policy>(policy),
                                  {key_input.cells(), weight_input.cells()}, options, totals),
          bin_names{options.min});
    } else if constexpr (require_numeric_keys<Keys>() && require_no_matrix<Weights>()) {
      pipeline_weighted(policy, keys, rows, weights, totals_out, options);
    }
  });
}

template <class Value>
struct equal_bin_of {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(Value value) const {
    return range.bin_of(as_number(value));
  }

  equal_bins range;
};

template <class Bins>
struct is_past_bins {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const { return numbers[row] >= bins; }

  Bins numbers;
  std::uint64_t bins;
};

/// Each value's bin, or `range.bins` for one that is dropped.
template <class Policy, class Values>
auto bin_numbers(Policy& policy, Values values, std::size_t rows, const equal_bins& range) {
  const auto numbers =
      thrust::make_transform_iterator(values, equal_bin_of<value_t<Values>>{range});
  if (!range.drop_outside) {
    const std::size_t row =
        first_row_where(policy, rows, is_past_bins<decltype(numbers)>{numbers, range.bins});
    if (row != rows) fail_outside_range(names_of(policy, values)(row), range);
  }
  return numbers;
}

template <class Policy, class Values, class CountsOut>
void run_binned(Policy& policy, Values values, std::size_t rows, CountsOut counts_out,
                const equal_bins& range) {
  require_valid(range, std::is_same_v<number_t<value_t<Values>>, float>);
  public_call(policy, "binned_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Values>>) {
      const staged_input<Policy, Values> input(policy, values, rows);
      staged_output<count_for_t<CountsOut>, Policy, CountsOut> counts(policy, counts_out);
      cuda_binned_histogram(policy_call<Policy>(policy), input.cells(), nullptr, range, counts);
      counts.finish(range.bins, bin_names{0});
    } else if constexpr (require_numeric_keys<Values>()) {
      pipeline_dense_histogram(policy, bin_numbers(policy, values, rows, range), rows, counts_out,
                               {0, range.bins, true});
    }
  });
}

template <class Policy, class Values, class Weights, class TotalsOut>
void run_weighted_bins(Policy& policy, Values values, std::size_t rows, Weights weights,
                       TotalsOut totals_out, const equal_bins& range) {
  require_valid(range, std::is_same_v<number_t<value_t<Values>>, float>);
  public_call(policy, "binned_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Values>, value_t<Weights>>) {
      const staged_input<Policy, Values> input(policy, values, rows);
      const staged_input<Policy, Weights> weight_input(policy, weights, rows);
      const column_view weight_cells = weight_input.cells();
      staged_output<total_t<value_t<Weights>>, Policy, TotalsOut> totals(policy, totals_out);
      cuda_binned_histogram(policy_call<Policy>(policy), input.cells(), &weight_cells, range,
                            totals);
      totals.finish(range.bins, bin_names{0});
    } else if constexpr (require_numeric_keys<Values>() && require_no_matrix<Weights>()) {
      pipeline_weighted(policy, bin_numbers(policy, values, rows, range), rows, weights, totals_out,
                        {0, range.bins, true});
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
