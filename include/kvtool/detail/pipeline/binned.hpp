// Counts and reductions in bins, for integers or of equal width: on the tuned engine where it
// applies, otherwise as Thrust pipelines.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/folds.hpp>
#include <kvtool/equal_bins.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Key>
struct key_reach {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(Key key) const {
    return bins_to_reach(as_number(key), min.value());
  }

  any_integer min;
};

inline auto bin_names(any_integer min) {
  return [min](std::size_t bin) { return describe(min.value() + bin); };
}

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
  copy_exactly(policy, bin_names(options.min), by_row(segment_length{raw(starts)}), bins,
               counts_out.reserve(bins));
}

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
  const auto names = bin_names(options.min);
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
  copy_exactly(policy, cell_names(names, width), raw(dense), bins * width,
               out.reserve(bins * width));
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

/// `bins` are `dense_options` or `equal_bins`. A count does not read a column of `values`.
template <class Policy, class Keys, class Values, class Output, class Operation, class Bins>
void run_binned(Policy& policy, Keys keys, std::size_t rows, Values values, Output out,
                Operation operation, const Bins& bins) {
  constexpr bool has_range = std::is_same_v<Bins, equal_bins>;
  constexpr bool counts = counts_rows_v<Operation, Values>;
  if constexpr (has_range) require_valid(bins, std::is_same_v<number_t<value_t<Keys>>, float>);
  keep_apart(keys, rows, out);
  keep_apart(values, rows, out);
  [[maybe_unused]] const auto pipeline = [&](auto numbers, const dense_options& options) {
    if constexpr (counts) {
      pipeline_dense_histogram(policy, numbers, rows, out, options);
    } else {
      pipeline_dense_reduce(policy, numbers, rows, values, out, operation, options);
    }
  };
  const char* name = has_range ? "binned_histogram" : counts ? "dense_histogram" : "dense_reduce";
  public_call(policy, name, [&] {
    if constexpr (is_tuned_v<Policy, value_t<Keys>, cell_t<Values>> &&
                  reduce_traits<Operation, cell_t<Values>>::built_in &&
                  !(has_range && is_matrix_v<Values>)) {
      const staged_input<Policy, Keys> key_input(policy, keys, rows);
      const staged_input<Policy, Values> value_input(policy, values, counts ? 0 : rows);
      const value_rows cells = value_input.matrix();
      const value_rows* folded = counts ? nullptr : &cells;
      using result = std::conditional_t<counts, count_for_t<Output>, reduced_t<Operation, Values>>;
      staged_output<result, Policy, Output> results(policy, out, cells.width);
      if constexpr (has_range) {
        ops::binned_histogram(policy_site<Policy>(policy), key_input.cells(), folded, bins,
                              results);
        results.finish(bins.bins, bin_names(0));
      } else {
        const std::size_t size = ops::dense_reduce(policy_site<Policy>(policy), key_input.cells(),
                                                   folded, spec_of(operation), bins, results);
        results.finish(size, bin_names(bins.min));
      }
    } else if constexpr (require_numeric_keys<Keys>()) {
      if constexpr (!has_range) {
        pipeline(keys, bins);
      } else if constexpr (require_no_matrix<Values>()) {
        pipeline(bin_numbers(policy, keys, rows, bins), {0, bins.bins, true});
      }
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
