// The dense histogram: one count for each integer in a range, zeros included.
#pragma once

#include <kvtool/detail/pipeline/dense_histogram.hpp>
#include <kvtool/options.hpp>
#include <kvtool/rows.hpp>
#include <kvtool/types.hpp>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Overwrites [counts_first, counts_last). Bin i counts the key `options.min + i`.
template <class Policy, class Keys, class Counts>
void dense_histogram(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                     Counts counts_first, Counts counts_last, dense_options options = {}) {
  options.bins = detail::rows_between(counts_first, counts_last);
  detail::run_dense_histogram(detail::policy_of(policy), first, detail::rows_between(first, last),
                              detail::to_iterator(counts_first), options);
}

template <class Container>
detail::vector_like<Container, count_type> dense_histogram(const Container& keys,
                                                           const dense_options& options = {}) {
  detail::vector_like<Container, count_type> counts;
  auto policy = detail::policy_for(keys);
  detail::run_dense_histogram(policy, keys.begin(), keys.size(), detail::to_vector(counts),
                              options);
  return counts;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
