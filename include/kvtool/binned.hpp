// Dense histograms with weights, and with bins of equal width over a range of real numbers.
#pragma once

#include <kvtool/detail/pipeline/dense_histogram.hpp>
#include <kvtool/detail/pipeline/reduce.hpp>
#include <kvtool/equal_bins.hpp>

#include <thrust/scatter.h>

namespace kvtool {
namespace detail {
inline namespace KVTOOL_SYSTEM {

template <class Value>
struct equal_bin_of {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(Value value) const { return range.bin_of(value); }

  equal_bins range;
};

template <class Bins>
struct is_past_bins {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const { return numbers[row] >= bins; }

  Bins numbers;
  std::uint64_t bins;
};

template <class Policy, class Values, class CountsOut>
void run_binned(Policy& policy, Values values, std::size_t rows, CountsOut counts_out,
                const equal_bins& range) {
  require_valid(range, std::is_same_v<value_t<Values>, float>);
  const auto numbers =
      thrust::make_transform_iterator(values, equal_bin_of<value_t<Values>>{range});
  public_call("binned_histogram", [&] {
    try {
      run_dense_histogram(policy, numbers, rows, counts_out, {0, range.bins, range.drop_outside});
    } catch (const key_out_of_range&) {
      const std::size_t row =
          first_row_where(policy, rows, is_past_bins<decltype(numbers)>{numbers, range.bins});
      fail_outside_range(describe_key(policy, values, row), range);
    }
  });
}

template <class Total>
struct spread_total {
  KVTOOL_HOST_DEVICE void operator()(std::int64_t row) const {
    if (reach[row] - 1 < bins) dense[reach[row] - 1] = totals[row];
  }

  const std::uint64_t* reach;
  const Total* totals;
  Total* dense;
  std::uint64_t bins;
};

template <class Policy, class Keys, class Weights, class TotalsOut>
void run_weighted(Policy& policy, Keys keys, std::size_t rows, Weights weights,
                  TotalsOut totals_out, const dense_options& options) {
  using key = value_t<Keys>;
  using total = total_t<value_t<Weights>>;
  public_call("weighted_histogram", [&] {
    temporary_output<key, Policy> distinct(policy);
    temporary_output<total, Policy> totals(policy);
    const std::size_t size =
        run_reduce(policy, keys, rows, weights, distinct.output(), totals.output(), kvtool::sum,
                   input_order::any, key_less<key>());
    temporary<std::uint64_t, Policy> reach(policy, size);
    const std::size_t bins = find_bins(policy, distinct.data(), size, options, raw(reach));
    temporary<total, Policy> dense(policy, bins);
    thrust::fill_n(policy, raw(dense), bins, total{});
    thrust::for_each(policy, row_number(0), row_number(size),
                     spread_total<total>{raw(reach), totals.data(), raw(dense), bins});
    copy_exactly(policy, by_row(key_of_bin{options.min}), raw(dense), bins,
                 totals_out.reserve(bins));
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace detail

inline namespace KVTOOL_SYSTEM {

/// A dense histogram in which each row adds its weight. The sums follow the rules of kvtool::sum.
template <class Policy, class Keys, class Weights, class Totals>
void weighted_histogram(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                        Weights weights, Totals totals_first, Totals totals_last,
                        dense_options options = {}) {
  options.bins = detail::rows_between(totals_first, totals_last);
  detail::run_weighted(detail::policy_of(policy), first, detail::rows_between(first, last), weights,
                       detail::to_iterator(totals_first), options);
}

template <class Keys, class Weights>
auto weighted_histogram(const Keys& keys, const Weights& weights,
                        const dense_options& options = {}) {
  detail::require_same_size(keys.size(), weights.size());
  detail::vector_like<Keys, total_t<typename Weights::value_type>> totals;
  detail::system_t<Keys> policy;
  detail::run_weighted(policy, keys.begin(), keys.size(), weights.begin(),
                       detail::to_vector(totals), options);
  return totals;
}

/// Writes `range.bins` counts, and returns their end.
template <class Policy, class Values, class Counts>
Counts binned_histogram(const detail::policy_base<Policy>& policy, Values first, Values last,
                        Counts counts, const equal_bins& range) {
  detail::run_binned(detail::policy_of(policy), first, detail::rows_between(first, last),
                     detail::to_iterator(counts), range);
  return detail::advanced(counts, range.bins);
}

template <class Container>
detail::vector_like<Container, count_type> binned_histogram(const Container& values,
                                                            const equal_bins& range) {
  detail::vector_like<Container, count_type> counts;
  detail::system_t<Container> policy;
  detail::run_binned(policy, values.begin(), values.size(), detail::to_vector(counts), range);
  return counts;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
