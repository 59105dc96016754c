// The difference of two keyed lists. Rows that share a key within a side are summed first, and a
// side that lacks a key counts as zero.
#pragma once

#include <kvtool/detail/pipeline/diff.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/options.hpp>
#include <kvtool/rows.hpp>
#include <kvtool/types.hpp>

#include <thrust/pair.h>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Writes a minus b in key order, and returns the ends of both outputs.
template <class Policy, class AKeys, class AValues, class BKeys, class BValues, class KeysOut,
          class ValuesOut, class Compare = key_less<detail::value_t<AKeys>>>
thrust::pair<KeysOut, ValuesOut> diff(const detail::policy_base<Policy>& policy, AKeys a_first,
                                      AKeys a_last, AValues a_values, BKeys b_first, BKeys b_last,
                                      BValues b_values, KeysOut keys_out, ValuesOut values_out,
                                      const diff_options& options = {}, Compare less = {}) {
  const std::size_t rows = detail::run_diff(
      detail::policy_of(policy),
      detail::keyed(a_first, a_values, detail::rows_between(a_first, a_last)),
      detail::keyed(b_first, b_values, detail::rows_between(b_first, b_last)),
      detail::to_iterator(keys_out), detail::to_iterator(values_out), options, less);
  return {detail::past_rows(keys_out, rows, a_first),
          detail::past_rows(values_out, rows, a_values)};
}

template <class AKeys, class AValues, class BKeys, class BValues,
          class Key = typename AKeys::value_type, class Compare = key_less<Key>>
auto diff(const AKeys& a_keys, const AValues& a_values, const BKeys& b_keys,
          const BValues& b_values, const diff_options& options = {}, Compare less = {}) {
  using value =
      detail::common_difference_t<detail::iterator_t<AValues>, detail::iterator_t<BValues>>;
  detail::require_same_size(a_keys.size(), a_values.size());
  detail::require_same_size(b_keys.size(), b_values.size());
  detail::table_like<AKeys, Key, value> result;
  detail::run_diff(detail::policy_for(a_keys, a_values, b_keys, b_values),
                   detail::keyed(a_keys.begin(), a_values.begin(), a_keys.size()),
                   detail::keyed(b_keys.begin(), b_values.begin(), b_keys.size()),
                   detail::to_vector(result.keys), detail::to_vector(result.values), options, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
