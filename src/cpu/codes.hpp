// Reading keys as codes without a branch on their kind in the inner loop.
#pragma once

#include <optional>

#include "columns/elements.hpp"
#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

template <class Bits>
using code_t = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

/// Calls `work` with a function from row to code.
template <class Bits, class Work>
decltype(auto) with_reader(key_span<Bits> keys, Work work) {
  if constexpr (sizeof(Bits) >= 4) {
    if (keys.codec.floating) {
      return work(
          [data = keys.data](std::size_t row) { return key_codec<Bits>::encode_float(data[row]); });
    }
  }
  return work([data = keys.data, flip = keys.codec.flip](std::size_t row) {
    return static_cast<code_t<Bits>>(data[row] ^ flip);
  });
}

/// The same for a column of any type but the 16-bit floats.
template <class Work>
decltype(auto) with_codes(column_view keys, Work work) {
  if (is_half(keys.type())) fail_no_arithmetic(keys.type());
  return with_bits(keys.type(),
                   [&]<class Bits>(Bits) { return with_reader(key_span<Bits>(keys), work); });
}

/// The first row whose key, a number or a string, is below the one before it.
std::optional<std::size_t> first_descent(const context& ctx, column_view keys);

}  // namespace kvtool::detail::cpu
