// The sparse histogram: each distinct key once, in ascending order, with its count.
#pragma once

#include <kvtool/detail/pipeline/histogram.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/options.hpp>
#include <kvtool/rows.hpp>
#include <kvtool/types.hpp>

#include <thrust/pair.h>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Writes one row for each distinct key, and returns the ends of both outputs.
/// Two keys are the same when neither is `less` than the other.
template <class Policy, class Keys, class KeysOut, class CountsOut,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, CountsOut> histogram(const detail::policy_base<Policy>& policy, Keys first,
                                           Keys last, KeysOut keys_out, CountsOut counts_out,
                                           input_order order = input_order::any,
                                           Compare less = {}) {
  const std::size_t rows = detail::run_histogram(
      detail::policy_of(policy), first, detail::rows_between(first, last),
      detail::to_iterator(keys_out), detail::to_iterator(counts_out), order, less);
  return {detail::past_rows(keys_out, rows, first), detail::advanced(counts_out, rows)};
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
detail::table_like<Container, Key, count_type> histogram(const Container& keys,
                                                         input_order order = input_order::any,
                                                         Compare less = {}) {
  detail::table_like<Container, Key, count_type> result;
  detail::run_histogram(detail::policy_for(keys), keys.begin(), keys.size(),
                        detail::to_vector(result.keys), detail::to_vector(result.values), order,
                        less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
