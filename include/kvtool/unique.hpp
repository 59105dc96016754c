// What else is asked of a histogram: its most frequent keys, each row's key number, and each key's
// first row.
#pragma once

#include <kvtool/detail/pipeline/unique.hpp>
#include <kvtool/expand.hpp>
#include <kvtool/reduce.hpp>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// The `wanted` most frequent keys and their counts, by falling count and then by key.
template <class Policy, class Keys, class KeysOut, class CountsOut,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, CountsOut> top(const detail::policy_base<Policy>& policy, Keys first,
                                     Keys last, std::size_t wanted, KeysOut keys_out,
                                     CountsOut counts_out, Compare less = {}) {
  const std::size_t rows =
      detail::run_top(detail::policy_of(policy), first, detail::rows_between(first, last), wanted,
                      detail::to_iterator(keys_out), detail::to_iterator(counts_out), less);
  return {detail::past_rows(keys_out, rows, first), detail::advanced(counts_out, rows)};
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto top(const Container& keys, std::size_t wanted, Compare less = {}) {
  detail::table_like<Container, Key, count_type> result;
  auto policy = detail::policy_for(keys);
  detail::run_top(policy, keys.begin(), keys.size(), wanted, detail::to_vector(result.keys),
                  detail::to_vector(result.values), less);
  return result;
}

/// The distinct keys, and for each input row the number of its key among them. Returns the end of
/// the keys.
template <class Policy, class Keys, class KeysOut, class InverseOut,
          class Compare = key_less<detail::value_t<Keys>>>
KeysOut inverse_index(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                      KeysOut keys_out, InverseOut inverse_out, Compare less = {}) {
  const std::size_t rows = detail::run_numbering<detail::group_fact::inverse>(
      detail::policy_of(policy), first, detail::rows_between(first, last),
      detail::to_iterator(keys_out), detail::to_iterator(inverse_out), less);
  return detail::past_rows(keys_out, rows, first);
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto inverse_index(const Container& keys, Compare less = {}) {
  detail::table_like<Container, Key, std::int64_t> result;
  auto policy = detail::policy_for(keys);
  detail::run_numbering<detail::group_fact::inverse>(policy, keys.begin(), keys.size(),
                                                     detail::to_vector(result.keys),
                                                     detail::to_vector(result.values), less);
  return result;
}

/// The distinct keys, and the first row that has each.
template <class Policy, class Keys, class KeysOut, class RowsOut,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, RowsOut> first_occurrence(const detail::policy_base<Policy>& policy,
                                                Keys first, Keys last, KeysOut keys_out,
                                                RowsOut rows_out, Compare less = {}) {
  const std::size_t rows = detail::run_numbering<detail::group_fact::first_rows>(
      detail::policy_of(policy), first, detail::rows_between(first, last),
      detail::to_iterator(keys_out), detail::to_iterator(rows_out), less);
  return {detail::past_rows(keys_out, rows, first), detail::advanced(rows_out, rows)};
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto first_occurrence(const Container& keys, Compare less = {}) {
  detail::table_like<Container, Key, std::int64_t> result;
  auto policy = detail::policy_for(keys);
  detail::run_numbering<detail::group_fact::first_rows>(policy, keys.begin(), keys.size(),
                                                        detail::to_vector(result.keys),
                                                        detail::to_vector(result.values), less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
