// The dense histogram: one count for each integer in a range, zeros included.
#pragma once

#include <kvtool/binned.hpp>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Overwrites [counts_first, counts_last). Bin i counts the key `options.min + i`.
template <class Policy, class Keys, class Counts>
void dense_histogram(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                     Counts counts_first, Counts counts_last, const dense_options& options = {}) {
  kvtool::dense_reduce(policy, first, last, first, counts_first, counts_last, kvtool::count,
                       options);
}

template <class Container>
detail::vector_like<Container, count_type> dense_histogram(const Container& keys,
                                                           const dense_options& options = {}) {
  return kvtool::dense_reduce(keys, keys, kvtool::count, options);
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
