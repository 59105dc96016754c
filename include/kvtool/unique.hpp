// What else is asked of a histogram: its most frequent keys, each row's key number, and each key's
// first row.
#pragma once

#include <kvtool/expand.hpp>
#include <kvtool/reduce.hpp>

#include <thrust/iterator/discard_iterator.h>

namespace kvtool {
namespace detail {
inline namespace KVTOOL_SYSTEM {

/// Sorts ascending as counts descend.
struct descending_count {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(count_type rows) const {
    return ~static_cast<std::uint64_t>(rows);
  }
};

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t run_top(Policy& policy, Keys keys, std::size_t rows, std::size_t wanted,
                    KeysOut keys_out, CountsOut counts_out, Compare less) {
  return public_call("top", [&] {
    temporary_output<value_t<Keys>, Policy> distinct(policy);
    temporary_output<count_type, Policy> counts(policy);
    const std::size_t size = run_histogram(policy, keys, rows, distinct.output(), counts.output(),
                                           input_order::any, less);
    temporary<std::uint64_t, Policy> ranks(policy, size);
    temporary<std::int64_t, Policy> origins(policy, size);
    thrust::transform(policy, counts.data(), counts.data() + size, raw(ranks), descending_count());
    sort_with_origins(policy, raw(ranks), size, raw(origins), key_less<std::uint64_t>());
    const std::size_t kept = std::min(wanted, size);
    const auto top_keys = thrust::make_permutation_iterator(distinct.data(), raw(origins));
    copy_exactly(policy, top_keys, thrust::make_permutation_iterator(counts.data(), raw(origins)),
                 kept, counts_out.reserve(kept));
    thrust::copy_n(policy, top_keys, kept, keys_out.reserve(kept));
    return kept;
  });
}

template <class Policy, class Keys, class KeysOut, class InverseOut, class Compare>
std::size_t run_inverse(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out,
                        InverseOut inverse_out, Compare less) {
  return public_call("inverse_index", [&] {
    temporary_output<value_t<Keys>, Policy> distinct(policy);
    temporary_output<count_type, Policy> counts(policy);
    const std::size_t size = run_histogram(policy, keys, rows, distinct.output(), counts.output(),
                                           input_order::any, less);
    using number = value_t<typename InverseOut::iterator>;
    if constexpr (std::is_integral_v<number>) {
      if (size != 0 && !fits<number>(size - 1))
        fail_result_overflow(describe_key(policy, distinct.data(), size - 1), dtype_of<number>());
    }
    run_expand_by_key(policy, distinct.data(), size, row_number(0), keys, rows, inverse_out,
                      std::int64_t{0}, less);
    thrust::copy_n(policy, distinct.data(), size, keys_out.reserve(size));
    return size;
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace detail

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
  return {detail::advanced(keys_out, rows), detail::advanced(counts_out, rows)};
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto top(const Container& keys, std::size_t wanted, Compare less = {}) {
  table<detail::vector_like<Container, Key>, detail::vector_like<Container, count_type>> result;
  detail::system_t<Container> policy;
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
  return detail::advanced(
      keys_out,
      detail::run_inverse(detail::policy_of(policy), first, detail::rows_between(first, last),
                          detail::to_iterator(keys_out), detail::to_iterator(inverse_out), less));
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto inverse_index(const Container& keys, Compare less = {}) {
  table<detail::vector_like<Container, Key>, detail::vector_like<Container, std::int64_t>> result;
  detail::system_t<Container> policy;
  detail::run_inverse(policy, keys.begin(), keys.size(), detail::to_vector(result.keys),
                      detail::to_vector(result.values), less);
  return result;
}

/// The distinct keys, and the first row that has each.
template <class Policy, class Keys, class KeysOut, class RowsOut,
          class Compare = key_less<detail::value_t<Keys>>>
thrust::pair<KeysOut, RowsOut> first_occurrence(const detail::policy_base<Policy>& policy,
                                                Keys first, Keys last, KeysOut keys_out,
                                                RowsOut rows_out, Compare less = {}) {
  return kvtool::reduce(policy, first, last, detail::row_number(0), keys_out, rows_out, kvtool::min,
                        input_order::any, less);
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto first_occurrence(const Container& keys, Compare less = {}) {
  table<detail::vector_like<Container, Key>, detail::vector_like<Container, std::int64_t>> result;
  detail::system_t<Container> policy;
  detail::run_reduce(policy, keys.begin(), keys.size(), detail::row_number(0),
                     detail::to_vector(result.keys), detail::to_vector(result.values), kvtool::min,
                     input_order::any, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
