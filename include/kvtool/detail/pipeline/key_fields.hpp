// The compound keys, seen alike as fields that are compared in turn: a thrust::tuple, a vector such
// as int3, and a row of a matrix.
#pragma once

#include <kvtool/detail/pipeline/numbers.hpp>

#include <thrust/tuple.h>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace kvtool::detail {

inline constexpr std::size_t most_row_key_width = 8;

/// A row of a matrix, as a key. The fields past its width are zero.
template <class T>
struct row_key {
  T fields[most_row_key_width];
  std::uint8_t width;
};

/// What a flat vector of `T`s is made of.
template <class T>
struct flat {
  using type = T;
};
template <class T>
struct flat<row_key<T>> {
  using type = T;
};
template <class T>
using flat_t = typename flat<T>::type;

template <class T>
inline constexpr bool is_row_v = !std::is_same_v<T, flat_t<T>>;

template <class T>
inline constexpr bool is_tuple_v = false;
template <class... Ts>
inline constexpr bool is_tuple_v<thrust::tuple<Ts...>> = true;

template <class T, class = void>
inline constexpr bool has_less_v = false;
template <class T>
inline constexpr bool
    has_less_v<T, std::void_t<decltype(std::declval<const T&>() < std::declval<const T&>())>> =
        true;

// CUDA's vectors are known by their members, so that no header of CUDA's is needed.
template <class T, class = void>
inline constexpr bool has_y_v = false;
template <class T>
inline constexpr bool has_y_v<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::y)>>> =
    has_dtype_v<decltype(T::x)>;
template <class T, class = void>
inline constexpr bool has_z_v = false;
template <class T>
inline constexpr bool has_z_v<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::z)>>> =
    true;
template <class T, class = void>
inline constexpr bool has_w_v = false;
template <class T>
inline constexpr bool has_w_v<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::w)>>> =
    has_z_v<T>;

/// Zero for a key that is not compound. A vector that has an `operator<` keeps that order.
template <class Key>
constexpr std::size_t count_fields() {
  if constexpr (is_tuple_v<Key>) {
    return thrust::tuple_size<Key>::value;
  } else if constexpr (is_row_v<Key>) {
    return most_row_key_width;
  } else if constexpr (has_y_v<Key>) {
    constexpr std::size_t lanes = has_w_v<Key> ? 4 : has_z_v<Key> ? 3 : 2;
    return !has_less_v<Key> && sizeof(Key) == lanes * sizeof(Key::x) ? lanes : 0;
  } else {
    return 0;
  }
}

template <class Key>
inline constexpr std::size_t field_count_v = count_fields<Key>();

KVTOOL_ANY_SPACE
template <std::size_t Field, class Key>
KVTOOL_HOST_DEVICE auto& field_of(Key& key) {
  if constexpr (is_tuple_v<std::remove_const_t<Key>>) {
    return thrust::get<Field>(key);
  } else if constexpr (is_row_v<std::remove_const_t<Key>>) {
    return key.fields[Field];
  } else if constexpr (Field == 0) {
    return key.x;
  } else if constexpr (Field == 1) {
    return key.y;
  } else if constexpr (Field == 2) {
    return key.z;
  } else {
    return key.w;
  }
}

template <std::size_t Field, class Key>
using field_t = std::decay_t<decltype(field_of<Field>(std::declval<Key&>()))>;

/// Whether writing a `From` to a `To` might change it, in a way that `holds_key` can tell.
template <class To, class From, std::size_t Field = 0>
constexpr bool may_change_key() {
  if constexpr (is_number_v<To> && is_number_v<From>) {
    return !always_holds<To, From>();
  } else if constexpr (Field < field_count_v<From> && field_count_v<To> == field_count_v<From>) {
    return may_change_key<field_t<Field, To>, field_t<Field, From>>() ||
           may_change_key<To, From, Field + 1>();
  } else {
    return false;
  }
}

template <class To, std::size_t Field = 0, class From>
KVTOOL_HOST_DEVICE bool holds_key([[maybe_unused]] const From& key) {
  if constexpr (is_number_v<To> && is_number_v<From>) {
    return holds_number<To>(key);
  } else if constexpr (Field < field_count_v<From> && field_count_v<To> == field_count_v<From>) {
    return holds_key<field_t<Field, To>>(field_of<Field>(key)) && holds_key<To, Field + 1>(key);
  } else {
    return true;
  }
}

}  // namespace kvtool::detail
