// Order-preserving unsigned bits for numeric keys. Engines work on these, so their code exists once
// per key width and not once per type.
#pragma once

#include <kvtool/detail/config.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kvtool::detail {

template <std::size_t Bytes>
using bits_t = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

enum class number_kind : std::uint8_t { unsigned_integer, signed_integer, floating };

/// Maps a key's stored bits to a code whose unsigned order is the keys' order, and back. Both
/// zeros share a code, and so do all NaNs, which come last. The default maps bits to themselves.
template <class Bits>
struct key_codec {
  static constexpr Bits sign = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));

  constexpr key_codec() = default;
  KVTOOL_HOST_DEVICE constexpr explicit key_codec(number_kind kind)
      : flip(kind == number_kind::signed_integer ? sign : Bits{0}),
        floating(kind == number_kind::floating) {}

  KVTOOL_HOST_DEVICE static constexpr Bits encode_float(Bits stored) {
    if constexpr (sizeof(Bits) >= 4) {
      constexpr auto infinity =
          static_cast<Bits>(sizeof(Bits) == 4 ? 0x7F800000U : 0x7FF0000000000000U);
      constexpr Bits quiet_nan = infinity | (infinity >> 1);
      const Bits magnitude = stored & ~sign;
      if (magnitude > infinity) return sign + quiet_nan;
      return (stored & sign) != 0 ? sign - magnitude : sign + magnitude;
    } else {
      return stored;
    }
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr Bits encode(Bits stored) const {
    return floating ? encode_float(stored) : static_cast<Bits>(stored ^ flip);
  }

  /// Encodes in place, with one branch for the whole array.
  template <std::size_t N>
  KVTOOL_HOST_DEVICE void encode_all(Bits (&keys)[N]) const {
    if (floating) {
      for (Bits& key : keys) key = encode_float(key);
    } else {
      for (Bits& key : keys) key ^= flip;
    }
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr Bits decode(Bits code) const {
    if (!floating) return static_cast<Bits>(code ^ flip);
    return static_cast<Bits>(code >= sign ? code - sign : (sign - code) | sign);
  }

  Bits flip = 0;
  bool floating = false;
};

template <class T>
inline constexpr number_kind kind_of_v = std::is_floating_point_v<T> ? number_kind::floating
                                         : std::is_signed_v<T> ? number_kind::signed_integer
                                                               : number_kind::unsigned_integer;

template <class T>
KVTOOL_HOST_DEVICE bits_t<sizeof(T)> encode_key(T key) {
  using bits = bits_t<sizeof(T)>;
  return key_codec<bits>(kind_of_v<T>).encode(detail::bit_cast<bits>(key));
}

template <class T>
KVTOOL_HOST_DEVICE T decode_key(bits_t<sizeof(T)> code) {
  return detail::bit_cast<T>(key_codec<bits_t<sizeof(T)>>(kind_of_v<T>).decode(code));
}

}  // namespace kvtool::detail
