// The default order of keys in the Thrust calls.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/pipeline/key_fields.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include <thrust/functional.h>

#include <cstddef>
#include <type_traits>

namespace kvtool {
namespace detail {

KVTOOL_ANY_SPACE
template <std::size_t Field = 0, class Key>
KVTOOL_HOST_DEVICE bool key_before([[maybe_unused]] const Key& a, [[maybe_unused]] const Key& b) {
  if constexpr (is_real_v<Key>) {
    const number_t<Key> x = as_number(a);
    const number_t<Key> y = as_number(b);
    return x < y || (x == x && y != y);
  } else if constexpr (Field + 1 < field_count_v<Key>) {
    if (key_before(field_of<Field>(a), field_of<Field>(b))) return true;
    return !key_before(field_of<Field>(b), field_of<Field>(a)) && key_before<Field + 1>(a, b);
  } else if constexpr (Field + 1 == field_count_v<Key>) {
    return key_before(field_of<Field>(a), field_of<Field>(b));
  } else if constexpr (has_less_v<Key>) {
    return a < b;
  } else {
    static_assert(has_less_v<Key>,
                  "this type has no order: give it an operator<, or for keys pass a comparator");
    return false;
  }
}

/// Gives each float in a key the one spelling that results use.
template <std::size_t Field = 0, class Key>
KVTOOL_HOST_DEVICE void canonicalise([[maybe_unused]] Key& key) {
  if constexpr (is_real_v<Key>) {
    key = rounded_to<Key>(canonical_float(as_number(key)));
  } else if constexpr (Field < field_count_v<Key>) {
    canonicalise(field_of<Field>(key));
    canonicalise<Field + 1>(key);
  }
}

}  // namespace detail

/// `operator<`, except that all NaNs are one key and come last. A thrust::tuple, a vector such as
/// int3 and a row of a matrix are ordered column by column.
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
    (is_whole_v<Key> && std::is_same_v<Compare, thrust::less<Key>>);

}  // namespace detail
}  // namespace kvtool
