// Prices a list of orders in the caller's own kernel, through a view of a sorted_map.
#include <kvtool/kvtool.hpp>

#include <cstdio>

__global__ void price_orders(kvtool::map_view<int, float> prices, const int* items,
                             const int* quantities, int orders, float* totals) {
  const int order = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (order < orders)
    totals[order] = static_cast<float>(quantities[order]) * prices.find(items[order], 0.0F);
}

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  const kvtool::sorted_map prices(thrust::device_vector<int>{30, 10, 20},
                                  thrust::device_vector<float>{3.5F, 1.25F, 2.0F});
  const thrust::device_vector<int> items{10, 30, 99};
  const thrust::device_vector<int> quantities{4, 2, 1};
  thrust::device_vector<float> totals(items.size());
  price_orders<<<1, 32>>>(prices.view(), items.data().get(), quantities.data().get(), 3,
                          totals.data().get());
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (const float total : thrust::host_vector<float>(totals)) std::printf("%g ", total);  // 5 7 0
  std::puts("");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
