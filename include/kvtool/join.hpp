// Matching the keys of two lists: all pairs, membership, and the first match's value.
#pragma once

#include <kvtool/detail/pipeline/matching.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/rows.hpp>

#include <thrust/pair.h>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Writes the row numbers of each pair with equal keys, by left row and then by right row, and
/// returns the ends of both outputs. A row without a partner has -1, and an outer join's unmatched
/// right rows come last.
template <class Policy, class Left, class Right, class LeftOut, class RightOut,
          class Compare = key_less<detail::value_t<Left>>>
thrust::pair<LeftOut, RightOut> join(const detail::policy_base<Policy>& policy, Left left_first,
                                     Left left_last, Right right_first, Right right_last,
                                     LeftOut left_out, RightOut right_out,
                                     join_kind kind = join_kind::inner, Compare less = {}) {
  const std::size_t pairs = detail::run_join(
      detail::policy_of(policy), left_first, detail::rows_between(left_first, left_last),
      right_first, detail::rows_between(right_first, right_last), detail::to_iterator(left_out),
      detail::to_iterator(right_out), kind, less);
  return {detail::advanced(left_out, pairs), detail::advanced(right_out, pairs)};
}

template <class Left, class Right, class Compare = key_less<typename Left::value_type>,
          class = detail::iterator_t<Left>>
auto join(const Left& left, const Right& right, join_kind kind = join_kind::inner,
          Compare less = {}) {
  join_result<detail::vector_like<Left, std::int64_t>> pairs;
  detail::run_join(detail::policy_for(left, right), left.begin(), left.size(), right.begin(),
                   right.size(), detail::to_vector(pairs.left), detail::to_vector(pairs.right),
                   kind, less);
  return pairs;
}

/// Writes for each query whether it is among the keys, and returns the end of the output.
template <class Policy, class Queries, class Keys, class Flags,
          class Compare = key_less<detail::value_t<Keys>>>
Flags isin(const detail::policy_base<Policy>& policy, Queries queries_first, Queries queries_last,
           Keys keys_first, Keys keys_last, Flags found, Compare less = {}) {
  const std::size_t rows = detail::rows_between(queries_first, queries_last);
  detail::run_lookup(detail::policy_of(policy), keys_first,
                     detail::rows_between(keys_first, keys_last), detail::row_number(0),
                     queries_first, rows, detail::no_output(), detail::to_iterator(found), 0, less);
  return detail::advanced(found, rows);
}

template <class Queries, class Keys, class Compare = key_less<typename Keys::value_type>>
detail::vector_like<Queries, std::uint8_t> isin(const Queries& queries, const Keys& keys,
                                                Compare less = {}) {
  detail::vector_like<Queries, std::uint8_t> found;
  detail::run_lookup(detail::policy_for(queries, keys), keys.begin(), keys.size(),
                     detail::row_number(0), queries.begin(), queries.size(), detail::no_output(),
                     detail::to_vector(found), 0, less);
  return found;
}

/// For each query, writes the value or row of values of the first table row with that key, or
/// `fill`, and whether there is one. Returns the ends of both outputs.
template <class Policy, class Keys, class Values, class Queries, class Out, class Flags,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<Out, Flags> lookup(const detail::policy_base<Policy>& policy, Keys keys_first,
                                Keys keys_last, Values values, Queries queries_first,
                                Queries queries_last, Out out, Flags found,
                                const detail::cell_t<Values>& fill = {}, Compare less = {}) {
  const std::size_t rows = detail::rows_between(queries_first, queries_last);
  detail::run_lookup(detail::policy_of(policy), keys_first,
                     detail::rows_between(keys_first, keys_last), values, queries_first, rows,
                     detail::to_iterator(out), detail::to_iterator(found), fill, less);
  return {detail::past_rows(out, rows, values), detail::advanced(found, rows)};
}

template <class Keys, class Values, class Queries,
          class Compare = key_less<typename Keys::value_type>>
auto lookup(const Keys& keys, const Values& values, const Queries& queries,
            const detail::flat_t<typename Values::value_type>& fill = {}, Compare less = {}) {
  detail::require_same_size(keys.size(), values.size());
  lookup_result<detail::vector_like<Keys, typename Values::value_type>,
                detail::vector_like<Keys, std::uint8_t>>
      result;
  detail::run_lookup(detail::policy_for(keys, values, queries), keys.begin(), keys.size(),
                     values.begin(), queries.begin(), queries.size(),
                     detail::to_vector(result.values), detail::to_vector(result.found), fill, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
