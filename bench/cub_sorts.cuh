// CUB's radix sorts, which most baselines start with. They are slow to compile, so it is done once.
#pragma once

#include "harness.cuh"

namespace kvtool::bench {

template <class Key>
void cub_sort(const Key* keys, Key* sorted, std::size_t rows, int end_bit = 8 * sizeof(Key));

void cub_sort_pairs(const u32* keys, u32* sorted_keys, const double* values, double* sorted_values,
                    std::size_t rows);

}  // namespace kvtool::bench
