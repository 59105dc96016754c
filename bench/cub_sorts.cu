#include "cub_sorts.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace kvtool::bench {

template <class Key>
void cub_sort(const Key* keys, Key* sorted, std::size_t rows, int end_bit) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, static_cast<int>(rows), 0,
                                          end_bit, stream());
  });
}

template void cub_sort(const u32*, u32*, std::size_t, int);
template void cub_sort(const u64*, u64*, std::size_t, int);
template void cub_sort(const float*, float*, std::size_t, int);

void cub_sort_pairs(const u32* keys, u32* sorted_keys, const double* values, double* sorted_values,
                    std::size_t rows) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                           static_cast<int>(rows), 0, 32, stream());
  });
}

}  // namespace kvtool::bench
