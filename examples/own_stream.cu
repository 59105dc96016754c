// The iterator form, on the caller's stream and with the caller's allocator.
#include <kvtool/histogram.hpp>
#include <kvtool/host.hpp>

#include <iostream>

struct stream_allocator {
  using value_type = char;

  [[nodiscard]] char* allocate(std::ptrdiff_t bytes) const {
    char* block = nullptr;
    if (cudaMallocAsync(&block, bytes, stream) != cudaSuccess) throw std::bad_alloc();
    return block;
  }
  void deallocate(char* block, std::size_t /*bytes*/) const { cudaFreeAsync(block, stream); }

  cudaStream_t stream;
};

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  cudaStream_t stream = nullptr;
  if (cudaStreamCreate(&stream) != cudaSuccess) return 1;
  stream_allocator pool{stream};
  const thrust::device_vector<float> keys(50000, 0.5F);
  thrust::device_vector<float> bins(keys.size());
  thrust::device_vector<kvtool::count_type> counts(keys.size());

  auto policy = thrust::cuda::par(pool).on(stream);
  auto ends = kvtool::histogram(policy, keys.begin(), keys.end(), bins.begin(), counts.begin());

  std::cout << ends.first - bins.begin() << " row: " << bins[0] << ' ' << counts[0] << '\n';
  return cudaStreamDestroy(stream) == cudaSuccess ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
