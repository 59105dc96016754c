// Arithmetic and conversion of every built-in number, including the 16-bit floats and the 128-bit
// integers, which the standard traits do not know.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/rules/half_format.hpp>
#include <kvtool/types.hpp>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace kvtool::detail {

/// The type that a `T` is computed in.
template <class T>
using number_t = std::conditional_t<is_half_v<T>, float, T>;

template <class T>
inline constexpr bool is_wide_v = std::is_same_v<T, wide_int> || std::is_same_v<T, wide_uint>;
template <class T>
inline constexpr bool is_whole_v = std::is_integral_v<T> || is_wide_v<T>;
template <class T>
inline constexpr bool is_real_v = std::is_floating_point_v<number_t<T>>;
template <class T>
inline constexpr bool is_number_v = is_whole_v<T> || is_real_v<T>;
template <class T>
inline constexpr bool has_sign_v = std::is_signed_v<number_t<T>> || std::is_same_v<T, wide_int>;

template <class Whole>
inline constexpr int magnitude_bits_v =
    is_bool_v<Whole> ? 1 : 8 * static_cast<int>(sizeof(Whole)) - (has_sign_v<Whole> ? 1 : 0);

template <class Half>
KVTOOL_HOST_DEVICE constexpr half_format format_for() {
  return std::is_same_v<Half, __half> ? half_format::ieee() : half_format::brain();
}

KVTOOL_ANY_SPACE
template <class T>
KVTOOL_HOST_DEVICE number_t<T> as_number(const T& value) {
  if constexpr (is_half_v<T>) {
    return format_for<T>().widen(detail::bit_cast<std::uint16_t>(value));
  } else {
    return value;
  }
}

/// A conversion that rounds at most once.
KVTOOL_ANY_SPACE
template <class To, class From>
KVTOOL_HOST_DEVICE To rounded_to(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_half_v<To>) {
    const std::uint16_t bits = format_for<To>().round(static_cast<double>(as_number(value)));
    To half;
    __builtin_memcpy(reinterpret_cast<char*>(&half), &bits, sizeof(bits));
    return half;
  } else {
    return static_cast<To>(as_number(value));
  }
}

template <class To, class From>
struct convert_from {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE To operator()(const From& value) const { return rounded_to<To>(value); }
};

/// Whether the types alone show that `To` holds every `From`.
template <class To, class From>
constexpr bool always_holds() {
  if constexpr (is_whole_v<To> && is_whole_v<From>) {
    return magnitude_bits_v<To> >= magnitude_bits_v<From> && (has_sign_v<To> || !has_sign_v<From>);
  } else {
    return std::is_same_v<To, From> || (is_real_v<To> && sizeof(To) > sizeof(From));
  }
}

template <class Whole>
KVTOOL_HOST_DEVICE bool below_zero([[maybe_unused]] Whole value) {
  if constexpr (has_sign_v<Whole>) {
    return value < 0;
  } else {
    return false;
  }
}

/// Whether `To` holds this number exactly.
template <class To, class From>
KVTOOL_HOST_DEVICE bool holds_number(const From& stored) {
  const number_t<From> value = as_number(stored);
  if constexpr (is_whole_v<To> && is_whole_v<From>) {
    const auto kept = static_cast<To>(value);
    return static_cast<From>(kept) == value && below_zero(kept) == below_zero(value);
  } else if constexpr (is_whole_v<To>) {
    const double limit = ldexp(1.0, magnitude_bits_v<To>);
    const double real = value;
    return real < limit && real >= (has_sign_v<To> ? -limit : 0) && real == trunc(real);
  } else {
    const number_t<To> kept = as_number(rounded_to<To>(value));
    if constexpr (is_whole_v<From>) {
      return holds_number<From>(kept) && static_cast<From>(kept) == value;
    } else {
      return kept == value || value != value;
    }
  }
}

}  // namespace kvtool::detail
