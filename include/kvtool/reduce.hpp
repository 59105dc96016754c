// Group by key: each distinct key once, in ascending order, with the reduction of its values.
#pragma once

#include <kvtool/detail/pipeline/reduce.hpp>
#include <kvtool/reduce_op.hpp>
#include <kvtool/rows.hpp>

#include <thrust/pair.h>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// `operation` is one of <kvtool/reduce_op.hpp>, such as kvtool::sum, or
/// any associative functor, which meets a key's values in their input order. Returns the ends of
/// both outputs.
template <class Policy, class Keys, class Values, class KeysOut, class ValuesOut, class Operation,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, ValuesOut> reduce(const detail::policy_base<Policy>& policy, Keys first,
                                        Keys last, Values values, KeysOut keys_out,
                                        ValuesOut values_out, Operation operation,
                                        input_order order = input_order::any, Compare less = {}) {
  const std::size_t rows = detail::run_reduce(
      detail::policy_of(policy), first, detail::rows_between(first, last), values,
      detail::to_iterator(keys_out), detail::to_iterator(values_out), operation, order, less);
  return {detail::past_rows(keys_out, rows, first), detail::past_rows(values_out, rows, values)};
}

template <class Keys, class Values, class Operation, class Key = typename Keys::value_type,
          class Compare = key_less<Key>, class = detail::iterator_t<Keys>>
auto reduce(const Keys& keys, const Values& values, Operation operation,
            input_order order = input_order::any, Compare less = {}) {
  using value = detail::reduced_t<Operation, detail::iterator_t<Values>>;
  detail::require_same_size(keys.size(), values.size());
  detail::table_like<Keys, Key, value> result;
  detail::run_reduce(detail::policy_for(keys, values), keys.begin(), keys.size(), values.begin(),
                     detail::to_vector(result.keys), detail::to_vector(result.values), operation,
                     order, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
