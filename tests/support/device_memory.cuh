// A stream and an allocator of the kind that callers bring.
#pragma once

#include <gtest/gtest.h>
#include <thrust/execution_policy.h>

#include <map>
#include <new>

namespace kvtool::test {

struct own_stream {
  own_stream() {
    EXPECT_EQ(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), cudaSuccess);
  }
  own_stream(const own_stream&) = delete;
  own_stream& operator=(const own_stream&) = delete;
  ~own_stream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

/// Reuses blocks by size, fills them with rubbish, keeps accounts, and fails when told to.
class watched_allocator {
 public:
  using value_type = char;

  explicit watched_allocator(cudaStream_t stream) : stream_(stream) {}
  watched_allocator(const watched_allocator&) = delete;
  watched_allocator& operator=(const watched_allocator&) = delete;
  ~watched_allocator() {
    for (const auto& [size, block] : free_) cudaFree(block);
  }

  char* allocate(std::ptrdiff_t bytes) {
    if (++allocations == fail_at) throw std::bad_alloc();
    const auto size = static_cast<std::size_t>(bytes);
    char* block = nullptr;
    if (auto cached = free_.extract(size)) {
      block = cached.mapped();
    } else if (cudaMalloc(&block, size + 1) != cudaSuccess) {
      throw std::bad_alloc();
    }
    EXPECT_EQ(cudaMemsetAsync(block, 0xCD, size, stream_), cudaSuccess);
    held += size;
    return block;
  }

  void deallocate(char* block, std::size_t bytes) {
    held -= bytes;
    free_.emplace(bytes, block);
  }

  std::size_t allocations = 0;
  std::size_t fail_at = 0;
  std::size_t held = 0;

 private:
  cudaStream_t stream_;
  std::multimap<std::size_t, char*> free_;
};

}  // namespace kvtool::test
