// The default order of keys in the Thrust calls.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include <thrust/functional.h>
#include <thrust/tuple.h>

#include <cstddef>
#include <type_traits>

namespace kvtool {
namespace detail {

template <class T>
inline constexpr bool is_tuple_v = false;
template <class... Ts>
inline constexpr bool is_tuple_v<thrust::tuple<Ts...>> = true;

KVTOOL_ANY_SPACE
template <std::size_t Field = 0, class Key>
KVTOOL_HOST_DEVICE bool key_before(const Key& a, const Key& b) {
  if constexpr (std::is_floating_point_v<Key>) {
    return a < b || (a == a && b != b);
  } else if constexpr (!is_tuple_v<Key>) {
    return a < b;
  } else if constexpr (Field + 1 == thrust::tuple_size<Key>::value) {
    return key_before(thrust::get<Field>(a), thrust::get<Field>(b));
  } else {
    if (key_before(thrust::get<Field>(a), thrust::get<Field>(b))) return true;
    return !key_before(thrust::get<Field>(b), thrust::get<Field>(a)) && key_before<Field + 1>(a, b);
  }
}

/// Gives each float in a key the one spelling that results use.
template <std::size_t Field = 0, class Key>
KVTOOL_HOST_DEVICE void canonicalise([[maybe_unused]] Key& key) {
  if constexpr (std::is_floating_point_v<Key>) {
    key = canonical_float(key);
  } else if constexpr (is_tuple_v<Key>) {
    canonicalise(thrust::get<Field>(key));
    if constexpr (Field + 1 < thrust::tuple_size<Key>::value) canonicalise<Field + 1>(key);
  }
}

}  // namespace detail

/// `operator<`, except that all NaNs are one key and come last, also inside a thrust::tuple.
template <class Key>
struct key_less {
  KVTOOL_HOST_DEVICE bool operator()(const Key& a, const Key& b) const {
    return detail::key_before(a, b);
  }
};

namespace detail {

template <class Key, class Compare>
inline constexpr bool is_default_order_v =
    std::is_same_v<Compare, key_less<Key>> ||
    (std::is_integral_v<Key> && std::is_same_v<Compare, thrust::less<Key>>);

}  // namespace detail
}  // namespace kvtool
