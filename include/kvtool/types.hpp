// The element types kvtool knows, at compile time and at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

// CUDA's 16-bit floats, named without its headers.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace kvtool {
namespace detail {

template <class T>
inline constexpr bool is_half_v = std::is_same_v<std::remove_cv_t<T>, __half> ||
                                  std::is_same_v<std::remove_cv_t<T>, __nv_bfloat16>;

template <class T>
inline constexpr bool is_bool_v = std::is_same_v<std::remove_cv_t<T>, bool>;

}  // namespace detail

/// The type of every count that kvtool produces.
using count_type = std::int64_t;

/// `str` is a byte string of any length, for keys in the host calls. A `boolean` is one byte that
/// holds 0 or 1. `f16` is IEEE half precision, and `bf16` is the upper half of an f32.
// clang-format off
enum class dtype : std::uint8_t {
  i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, str, boolean, f16, bf16
};
// clang-format on

/// True for integers of 8 to 64 bits, float and double.
template <class T>
inline constexpr bool is_numeric_v =
    (std::is_integral_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool> &&
     sizeof(std::conditional_t<std::is_integral_v<T>, T, char>) <= 8) ||
    std::is_same_v<std::remove_cv_t<T>, float> || std::is_same_v<std::remove_cv_t<T>, double>;

namespace detail {
template <class T>
inline constexpr bool has_dtype_v = is_numeric_v<T> || is_bool_v<T> || is_half_v<T>;
}  // namespace detail

template <class T>
constexpr dtype dtype_of() {
  static_assert(detail::has_dtype_v<T>,
                "expected bool, an integer of 8 to 64 bits, or a float of 16 to 64 bits");
  if constexpr (detail::is_bool_v<T>) {
    return dtype::boolean;
  } else if constexpr (detail::is_half_v<T>) {
    return std::is_same_v<std::remove_cv_t<T>, __half> ? dtype::f16 : dtype::bf16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? dtype::f32 : dtype::f64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? dtype::i8 : dtype::u8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? dtype::i16 : dtype::u16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? dtype::i32 : dtype::u32;
  } else {
    return std::is_signed_v<T> ? dtype::i64 : dtype::u64;
  }
}

/// Bytes per element, or 1 for `str`.
std::size_t size_of(dtype type);
/// "i8", "u32", "f64", "bool", "bf16" and so on.
std::string_view name_of(dtype type);
std::optional<dtype> parse_dtype(std::string_view name);

/// What a difference of `Value`s is stored in: i64 for integers, otherwise the type itself.
template <class Value>
using difference_t = std::conditional_t<std::is_integral_v<Value>, std::int64_t, Value>;

/// Keys, and one value for each. Structured bindings unpack it.
template <class Keys, class Values>
struct table {
  Keys keys;
  Values values;
};

/// One value for each key looked up, and a flag that is 1 where the key was there.
template <class Values, class Flags>
struct lookup_result {
  Values values;
  Flags found;
};

/// The row numbers of each pair of a join. A row without a partner has -1.
template <class Rows>
struct join_result {
  Rows left;
  Rows right;
};

/// The distinct keys, how many rows have each and the first of those, and each row's key number.
template <class Keys, class Numbers>
struct unique_result {
  Keys keys;
  Numbers counts;
  Numbers inverse;
  Numbers first_rows;
};

}  // namespace kvtool
