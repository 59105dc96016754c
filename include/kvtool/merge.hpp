// The general form of diff. For each key, `operation` gets the sum of its values on each side, as
// a total_t, or that side's fill value if the side lacks the key.
#pragma once

#include <kvtool/detail/pipeline/merge.hpp>
#include <kvtool/rows.hpp>

#include <thrust/pair.h>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Returns the ends of both outputs.
template <class Policy, class AKeys, class AValues, class BKeys, class BValues, class KeysOut,
          class ValuesOut, class Operation, class Compare = key_less<detail::value_t<AKeys>>>
thrust::pair<KeysOut, ValuesOut> merge(const detail::policy_base<Policy>& policy, AKeys a_first,
                                       AKeys a_last, AValues a_values, BKeys b_first, BKeys b_last,
                                       BValues b_values, KeysOut keys_out, ValuesOut values_out,
                                       Operation operation,
                                       total_t<detail::value_t<AValues>> a_fill = {},
                                       total_t<detail::value_t<AValues>> b_fill = {},
                                       const diff_options& options = {}, Compare less = {}) {
  const std::size_t rows = detail::run_merge(
      detail::policy_of(policy),
      detail::keyed(a_first, a_values, detail::rows_between(a_first, a_last)),
      detail::keyed(b_first, b_values, detail::rows_between(b_first, b_last)),
      detail::to_iterator(keys_out), detail::to_iterator(values_out),
      detail::combine_sides<decltype(a_fill), Operation>{operation, a_fill, b_fill}, options, less);
  return {detail::past_rows(keys_out, rows, a_first), detail::advanced(values_out, rows)};
}

template <class AKeys, class AValues, class BKeys, class BValues, class Operation,
          class Key = typename AKeys::value_type, class Compare = key_less<Key>,
          class = detail::iterator_t<AKeys>>
auto merge(const AKeys& a_keys, const AValues& a_values, const BKeys& b_keys,
           const BValues& b_values, Operation operation,
           total_t<typename AValues::value_type> a_fill = {},
           total_t<typename AValues::value_type> b_fill = {}, const diff_options& options = {},
           Compare less = {}) {
  using combiner = detail::combine_sides<decltype(a_fill), Operation>;
  detail::require_same_size(a_keys.size(), a_values.size());
  detail::require_same_size(b_keys.size(), b_values.size());
  detail::table_like<AKeys, Key, typename combiner::result> result;
  detail::run_merge(detail::policy_for(a_keys, a_values, b_keys, b_values),
                    detail::keyed(a_keys.begin(), a_values.begin(), a_keys.size()),
                    detail::keyed(b_keys.begin(), b_values.begin(), b_keys.size()),
                    detail::to_vector(result.keys), detail::to_vector(result.values),
                    combiner{operation, a_fill, b_fill}, options, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
