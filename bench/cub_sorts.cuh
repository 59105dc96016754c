// CUB's radix sorts, which most baselines start with. They are slow to compile, so it is done once.
#pragma once

#include "device.cuh"

namespace kvtool::bench {

template <class Key>
void cub_sort(const Key* keys, Key* sorted, std::size_t rows, int end_bit = 8 * sizeof(Key));

/// A sort only moves the values, so it is compiled for one type of each width.
template <class Key, class Bits>
void cub_sort_bits(const Key* keys, Key* sorted_keys, const Bits* values, Bits* sorted_values,
                   std::size_t rows, int end_bit);

template <class Key, class Value>
void cub_sort_pairs(const Key* keys, Key* sorted_keys, const Value* values, Value* sorted_values,
                    std::size_t rows, int end_bit = 8 * sizeof(Key)) {
  using bits = std::conditional_t<sizeof(Value) == 4, u32, u64>;
  static_assert(sizeof(bits) == sizeof(Value));
  cub_sort_bits(keys, sorted_keys, reinterpret_cast<const bits*>(values),
                reinterpret_cast<bits*>(sorted_values), rows, end_bit);
}

}  // namespace kvtool::bench
