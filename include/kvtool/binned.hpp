// Reductions with a row for each integer in a range, and histograms with bins of equal width.
#pragma once

#include <kvtool/detail/pipeline/binned.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/rows.hpp>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Overwrites [out_first, out_last) with a result, or a row of results, for each integer from
/// `options.min` upwards. `operation` is any that kvtool::reduce takes. An integer without rows
/// gets zeros, or -1 from argmin and argmax.
template <class Policy, class Keys, class Values, class Out, class Operation>
void dense_reduce(const detail::policy_base<Policy>& policy, Keys first, Keys last, Values values,
                  Out out_first, Out out_last, Operation operation, dense_options options = {}) {
  options.bins = detail::rows_between(out_first, out_last) / detail::width_of(values);
  detail::run_binned(detail::policy_of(policy), first, detail::rows_between(first, last), values,
                     detail::to_iterator(out_first), operation, options);
}

template <class Keys, class Values, class Operation>
auto dense_reduce(const Keys& keys, const Values& values, Operation operation,
                  const dense_options& options = {}) {
  detail::require_same_size(keys.size(), values.size());
  detail::vector_like<Keys, detail::reduced_t<Operation, detail::iterator_t<Values>>> results;
  detail::run_binned(detail::policy_for(keys, values), keys.begin(), keys.size(), values.begin(),
                     detail::to_vector(results), operation, options);
  return results;
}

/// A dense histogram in which each row adds its weight: the sums of `dense_reduce`.
template <class Policy, class Keys, class Weights, class Totals>
void weighted_histogram(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                        Weights weights, Totals totals_first, Totals totals_last,
                        const dense_options& options = {}) {
  kvtool::dense_reduce(policy, first, last, weights, totals_first, totals_last, kvtool::sum,
                       options);
}

template <class Keys, class Weights>
auto weighted_histogram(const Keys& keys, const Weights& weights,
                        const dense_options& options = {}) {
  return kvtool::dense_reduce(keys, weights, kvtool::sum, options);
}

/// Writes `range.bins` counts, and returns their end.
template <class Policy, class Values, class Counts>
Counts binned_histogram(const detail::policy_base<Policy>& policy, Values first, Values last,
                        Counts counts, const equal_bins& range) {
  detail::run_binned(detail::policy_of(policy), first, detail::rows_between(first, last), first,
                     detail::to_iterator(counts), kvtool::count, range);
  return detail::advanced(counts, range.bins);
}

template <class Container>
detail::vector_like<Container, count_type> binned_histogram(const Container& values,
                                                            const equal_bins& range) {
  detail::vector_like<Container, count_type> counts;
  detail::run_binned(detail::policy_for(values), values.begin(), values.size(), values.begin(),
                     detail::to_vector(counts), kvtool::count, range);
  return counts;
}

/// The same, where each value adds its weight. The sums follow the rules of kvtool::sum.
template <class Policy, class Values, class Weights, class Totals>
Totals binned_histogram(const detail::policy_base<Policy>& policy, Values first, Values last,
                        Weights weights, Totals totals, const equal_bins& range) {
  detail::run_binned(detail::policy_of(policy), first, detail::rows_between(first, last), weights,
                     detail::to_iterator(totals), kvtool::sum, range);
  return detail::advanced(totals, range.bins);
}

template <class Values, class Weights>
auto binned_histogram(const Values& values, const Weights& weights, const equal_bins& range) {
  detail::require_same_size(values.size(), weights.size());
  detail::vector_like<Values, total_t<typename Weights::value_type>> totals;
  detail::run_binned(detail::policy_for(values, weights), values.begin(), values.size(),
                     weights.begin(), detail::to_vector(totals), kvtool::sum, range);
  return totals;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
