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
  detail::run_top(detail::policy_for(keys), keys.begin(), keys.size(), wanted,
                  detail::to_vector(result.keys), detail::to_vector(result.values), less);
  return result;
}

/// The distinct keys, and for each input row the number of its key among them. Returns the end of
/// the keys.
template <class Policy, class Keys, class KeysOut, class InverseOut,
          class Compare = key_less<detail::value_t<Keys>>>
KeysOut inverse_index(const detail::policy_base<Policy>& policy, Keys first, Keys last,
                      KeysOut keys_out, InverseOut inverse_out, Compare less = {}) {
  const std::size_t rows = detail::run_unique(
      detail::policy_of(policy), first, detail::rows_between(first, last),
      detail::to_iterator(keys_out), detail::no_output(), detail::to_iterator(inverse_out),
      detail::no_output(), key_order::ascending, less);
  return detail::past_rows(keys_out, rows, first);
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto inverse_index(const Container& keys, Compare less = {}) {
  detail::table_like<Container, Key, std::int64_t> result;
  detail::run_unique(detail::policy_for(keys), keys.begin(), keys.size(),
                     detail::to_vector(result.keys), detail::no_output(),
                     detail::to_vector(result.values), detail::no_output(), key_order::ascending,
                     less);
  return result;
}

/// The distinct keys, and the first row that has each.
template <class Policy, class Keys, class KeysOut, class RowsOut,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, RowsOut> first_occurrence(const detail::policy_base<Policy>& policy,
                                                Keys first, Keys last, KeysOut keys_out,
                                                RowsOut rows_out, Compare less = {}) {
  const std::size_t rows =
      detail::run_unique(detail::policy_of(policy), first, detail::rows_between(first, last),
                         detail::to_iterator(keys_out), detail::no_output(), detail::no_output(),
                         detail::to_iterator(rows_out), key_order::ascending, less);
  return {detail::past_rows(keys_out, rows, first), detail::advanced(rows_out, rows)};
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto first_occurrence(const Container& keys, Compare less = {}) {
  detail::table_like<Container, Key, std::int64_t> result;
  detail::run_unique(detail::policy_for(keys), keys.begin(), keys.size(),
                     detail::to_vector(result.keys), detail::no_output(), detail::no_output(),
                     detail::to_vector(result.values), key_order::ascending, less);
  return result;
}

/// All of these at once, with the keys in either order. Returns the end of the keys.
template <class Policy, class Keys, class KeysOut, class CountsOut, class InverseOut, class RowsOut,
          class Compare = key_less<detail::value_t<Keys>>>
KeysOut unique(const detail::policy_base<Policy>& policy, Keys first, Keys last, KeysOut keys_out,
               CountsOut counts_out, InverseOut inverse_out, RowsOut first_rows_out,
               key_order order = key_order::ascending, Compare less = {}) {
  const std::size_t rows = detail::run_unique(
      detail::policy_of(policy), first, detail::rows_between(first, last),
      detail::to_iterator(keys_out), detail::to_iterator(counts_out),
      detail::to_iterator(inverse_out), detail::to_iterator(first_rows_out), order, less);
  return detail::past_rows(keys_out, rows, first);
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>, class = detail::iterator_t<Container>>
auto unique(const Container& keys, key_order order = key_order::ascending, Compare less = {}) {
  unique_result<detail::vector_like<Container, Key>, detail::vector_like<Container, std::int64_t>>
      result;
  detail::run_unique(detail::policy_for(keys), keys.begin(), keys.size(),
                     detail::to_vector(result.keys), detail::to_vector(result.counts),
                     detail::to_vector(result.inverse), detail::to_vector(result.first_rows), order,
                     less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
