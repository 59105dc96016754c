// CUB's radix sorts, which most baselines start with. They are slow to compile, so it is done once.
#pragma once

#include <bit>

#include "device.cuh"

namespace kvtool::bench {

/// The bits of the keys that a sort looks at.
struct bit_range {
  bit_range(int end_bit, int first_bit = 0) : first(first_bit), end(end_bit) {}
  static bit_range covering(u64 bits) {
    return bits == 0 ? 1
                     : bit_range(static_cast<int>(std::bit_width(bits)), std::countr_zero(bits));
  }

  int first;
  int end;
};

template <class Key>
void cub_sort(const Key* keys, Key* sorted, std::size_t rows, bit_range bits = 8 * sizeof(Key));

/// A sort only moves the values, so it is compiled for one type of each width.
template <class Key, class Bits>
void cub_sort_bits(const Key* keys, Key* sorted_keys, const Bits* values, Bits* sorted_values,
                   std::size_t rows, bit_range bits);

template <class Key, class Value>
void cub_sort_pairs(const Key* keys, Key* sorted_keys, const Value* values, Value* sorted_values,
                    std::size_t rows, bit_range bits = 8 * sizeof(Key)) {
  using moved = std::conditional_t<sizeof(Value) == 4, u32, u64>;
  static_assert(sizeof(moved) == sizeof(Value));
  cub_sort_bits(keys, sorted_keys, reinterpret_cast<const moved*>(values),
                reinterpret_cast<moved*>(sorted_values), rows, bits);
}

}  // namespace kvtool::bench
