// From a run-time element type to a compile-time one.
#pragma once

#include <kvtool/detail/rules/half_format.hpp>
#include <kvtool/detail/rules/key_bits.hpp>
#include <kvtool/types.hpp>

#include <cstdint>

namespace kvtool::detail {

KVTOOL_HOST_DEVICE constexpr bool is_half(dtype type) {
  return type == dtype::f16 || type == dtype::bf16;
}
KVTOOL_HOST_DEVICE constexpr bool is_float(dtype type) {
  return type == dtype::f32 || type == dtype::f64 || is_half(type);
}
KVTOOL_HOST_DEVICE constexpr bool is_signed_integer(dtype type) { return type <= dtype::i64; }
/// A boolean is the unsigned integer 0 or 1.
KVTOOL_HOST_DEVICE constexpr bool is_integer(dtype type) {
  return type <= dtype::u64 || type == dtype::boolean;
}

KVTOOL_HOST_DEVICE constexpr half_format format_of(dtype half) {
  return half == dtype::f16 ? half_format::ieee() : half_format::brain();
}

/// The type that C++ computes with: f32 for a 16-bit float, and u8 for a boolean.
constexpr dtype arithmetic_type(dtype type) {
  return is_half(type) ? dtype::f32 : type == dtype::boolean ? dtype::u8 : type;
}

[[noreturn]] void fail_no_arithmetic(dtype type);

constexpr bool is_text(dtype type) { return type == dtype::str; }

constexpr number_kind kind_of(dtype type) {
  if (is_float(type)) return number_kind::floating;
  return is_signed_integer(type) ? number_kind::signed_integer : number_kind::unsigned_integer;
}

/// Calls `visit` with a zero of the C++ type that `type` names, which for a boolean is u8. Strings
/// and 16-bit floats have none, and are an error.
KVTOOL_ANY_SPACE
template <class Visitor>
KVTOOL_HOST_DEVICE decltype(auto) with_type(dtype type, Visitor&& visit) {
  switch (type) {
    case dtype::i8: return visit(std::int8_t{});
    case dtype::i16: return visit(std::int16_t{});
    case dtype::i32: return visit(std::int32_t{});
    case dtype::i64: return visit(std::int64_t{});
    case dtype::boolean:
    case dtype::u8: return visit(std::uint8_t{});
    case dtype::u16: return visit(std::uint16_t{});
    case dtype::u32: return visit(std::uint32_t{});
    case dtype::u64: return visit(std::uint64_t{});
    case dtype::f32: return visit(float{});
    case dtype::f64: break;
    case dtype::f16:
    case dtype::bf16:
    case dtype::str:
#if defined(__CUDA_ARCH__)
      __trap();
#else
      fail_no_arithmetic(type);
#endif
  }
  return visit(double{});
}

/// Calls `visit` with a zero of the unsigned integer as wide as `type`.
template <class Visitor>
decltype(auto) with_bits(dtype type, Visitor&& visit) {
  switch (size_of(type)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// The same for stages that widen 8- and 16-bit elements to 32 bits.
template <class Visitor>
decltype(auto) with_word(dtype type, Visitor&& visit) {
  if (size_of(type) == 8) return visit(std::uint64_t{});
  return visit(std::uint32_t{});
}

/// The type of a difference of two value columns that are both integers or both floats.
constexpr dtype difference_type(dtype a, dtype b) {
  if (!is_float(a)) return dtype::i64;
  if (a == b) return a;
  return a == dtype::f64 || b == dtype::f64 ? dtype::f64 : dtype::f32;
}

}  // namespace kvtool::detail
