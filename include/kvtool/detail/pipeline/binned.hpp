// Reductions into bins, and bins of equal width: on the tuned engine where it applies, otherwise as
// Thrust pipelines.
#pragma once

#include <kvtool/detail/pipeline/dense_histogram.hpp>
#include <kvtool/detail/pipeline/folds.hpp>
#include <kvtool/equal_bins.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Policy, class Keys, class Values, class Output, class Operation>
void pipeline_dense_reduce(Policy& policy, Keys keys, std::size_t rows, Values values, Output out,
                           Operation operation, const dense_options& options) {
  using result = reduced_t<Operation, Values>;
  temporary<std::uint64_t, Policy> numbers(policy, rows);
  temporary<std::int64_t, Policy> order(policy, rows);
  std::uint64_t* bin_of = raw(numbers);
  const std::size_t bins = find_bins(policy, keys, rows, options, bin_of);
  sort_with_origins(policy, bin_of, rows, raw(order), key_less<std::uint64_t>());
  const std::size_t kept = first_row_where(policy, bin_of, rows, _1 >= bins);
  const segments<Policy> runs(policy, bin_of, kept, key_less<std::uint64_t>());

  const std::size_t width = width_of(values);
  const bin_names names{options.min};
  temporary<result, Policy> folded(policy, runs.size() * width);
  fold_columns(
      policy, runs, raw(order),
      [&](std::size_t id) { return names(detail::fetch(policy, runs.firsts(bin_of) + id)); },
      values, to_iterator(raw(folded)), operation);
  temporary<result, Policy> dense(policy, cells_in(bins, width));
  result absent{};
  if constexpr (finds_rows_v<Operation>) absent = -1;
  thrust::fill_n(policy, raw(dense), bins * width, absent);
  thrust::copy_n(
      policy, raw(folded), runs.size() * width,
      detail::picked_cells(row_iterator<result*>(raw(dense), width), runs.firsts(bin_of)));
  copy_exactly(policy, cell_names<bin_names>{names, width}, raw(dense), bins * width,
               out.reserve(bins * width));
}

template <class Policy, class Keys, class Values, class Output, class Operation>
void run_dense_reduce(Policy& policy, Keys keys, std::size_t rows, Values values, Output out,
                      Operation operation, const dense_options& options) {
  keep_apart(keys, rows, out);
  keep_apart(values, rows, out);
  public_call(policy, "dense_reduce", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Keys>, cell_t<Values>> &&
                  reduce_traits<Operation, cell_t<Values>>::built_in) {
      const staged_input<Policy, Keys> key_input(policy, keys, rows);
      const staged_input<Policy, Values> value_input(policy, values, rows);
      const value_rows cells = value_input.matrix();
      staged_output<reduced_t<Operation, Values>, Policy, Output> results(policy, out, cells.width);
      const std::size_t bins = ops::dense_reduce(policy_site<Policy>(policy), key_input.cells(),
                                                 &cells, spec_of(operation), options, results);
      results.finish(bins, bin_names{options.min});
    } else if constexpr (require_numeric_keys<Keys>()) {
      pipeline_dense_reduce(policy, keys, rows, values, out, operation, options);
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

/// Each value's bin, or `range.bins` for one that is dropped.
template <class Policy, class Values>
auto bin_numbers(Policy& policy, Values values, std::size_t rows, const equal_bins& range) {
  const auto numbers =
      thrust::make_transform_iterator(values, equal_bin_of<value_t<Values>>{range});
  if (!range.drop_outside) {
    const std::size_t row = first_row_where(policy, numbers, rows, _1 >= range.bins);
    if (row != rows) fail_outside_range(names_of(policy, values)(row), range);
  }
  return numbers;
}

template <class Policy, class Values, class CountsOut>
void run_binned(Policy& policy, Values values, std::size_t rows, CountsOut counts_out,
                const equal_bins& range) {
  require_valid(range, std::is_same_v<number_t<value_t<Values>>, float>);
  keep_apart(values, rows, counts_out);
  public_call(policy, "binned_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Values>>) {
      const staged_input<Policy, Values> input(policy, values, rows);
      staged_output<count_for_t<CountsOut>, Policy, CountsOut> counts(policy, counts_out);
      ops::binned_histogram(policy_site<Policy>(policy), input.cells(), nullptr, range, counts);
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
  keep_apart(values, rows, totals_out);
  keep_apart(weights, rows, totals_out);
  public_call(policy, "binned_histogram", [&] {
    if constexpr (is_tuned_v<Policy, value_t<Values>, value_t<Weights>>) {
      const staged_input<Policy, Values> input(policy, values, rows);
      const staged_input<Policy, Weights> weight_input(policy, weights, rows);
      const value_rows weight_cells = weight_input.cells();
      staged_output<total_t<value_t<Weights>>, Policy, TotalsOut> totals(policy, totals_out);
      ops::binned_histogram(policy_site<Policy>(policy), input.cells(), &weight_cells, range,
                            totals);
      totals.finish(range.bins, bin_names{0});
    } else if constexpr (require_numeric_keys<Values>() && require_no_matrix<Weights>()) {
      pipeline_dense_reduce(policy, bin_numbers(policy, values, rows, range), rows, weights,
                            totals_out, kvtool::sum, {0, range.bins, true});
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
