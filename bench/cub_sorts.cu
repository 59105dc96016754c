#include "cub_sorts.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace kvtool::bench {

template <class Key>
void cub_sort(const Key* keys, Key* sorted, std::size_t rows, bit_range bits) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, static_cast<int>(rows),
                                          bits.first, bits.end, stream());
  });
}

template void cub_sort(const u32*, u32*, std::size_t, bit_range);
template void cub_sort(const u64*, u64*, std::size_t, bit_range);
template void cub_sort(const i32*, i32*, std::size_t, bit_range);
template void cub_sort(const i64*, i64*, std::size_t, bit_range);
template void cub_sort(const float*, float*, std::size_t, bit_range);

template <class Key, class Bits>
void cub_sort_bits(const Key* keys, Key* sorted_keys, const Bits* values, Bits* sorted_values,
                   std::size_t rows, bit_range bits) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                           static_cast<int>(rows), bits.first, bits.end, stream());
  });
}

template void cub_sort_bits(const u32*, u32*, const u64*, u64*, std::size_t, bit_range);
template void cub_sort_bits(const i64*, i64*, const u32*, u32*, std::size_t, bit_range);
template void cub_sort_bits(const i64*, i64*, const u64*, u64*, std::size_t, bit_range);

}  // namespace kvtool::bench
