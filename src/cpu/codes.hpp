// Reading keys as codes without a branch on their kind in the inner loop.
#pragma once

#include <kvtool/detail/fail.hpp>

#include <optional>

#include "base/sampling.hpp"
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

template <class Code = std::uint64_t>
struct code_range {
  void take(Code code) {
    varying |= code ^ any;
    low = std::min(low, code);
    high = std::max(high, code);
  }
  [[nodiscard]] Code span() const { return high - low; }

  Code any = 0;
  Code low = any;
  Code high = any;
  /// The bits in which some codes differ.
  Code varying = 0;
};

/// That of a sample of `size` among `rows` rows, of which there are some.
template <class CodeAt>
auto sampled_range(std::size_t rows, std::size_t size, CodeAt code_at) {
  code_range<decltype(code_at(0))> range{code_at(0)};
  for (std::size_t i = 0; i < size; ++i) range.take(code_at(sample_row(i, size, rows)));
  return range;
}

/// `keys` is not empty.
code_range<> range_of(const context& ctx, column_view keys);

/// Stores the code of each key, which may be a number of any type.
void read_codes(column_view keys, std::uint64_t* codes);

/// The first row whose key, a number or a string, is below the one before it.
std::optional<std::size_t> first_descent(const context& ctx, column_view keys);

/// Whether there is no such row. Throws unsorted_input if there is one in keys declared sorted.
inline bool ascends(const context& ctx, column_view keys, input_order order,
                    operand which = operand::only) {
  const auto descent = first_descent(ctx, keys);
  if (descent && order == input_order::sorted) fail_unsorted(*descent, which);
  return !descent;
}

}  // namespace kvtool::detail::cpu
