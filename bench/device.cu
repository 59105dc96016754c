#include "device.cuh"

#include <bit>
#include <stdexcept>

#include "workload.hpp"

namespace kvtool::bench {
namespace {

/// Sizes within an eighth of each other share blocks, since many follow the number of keys.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 8);
  return std::max(step, (bytes + step - 1) / step * step);
}

}  // namespace

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

cudaStream_t stream() {
  static cudaStream_t the_stream = [] {
    cudaStream_t created = nullptr;
    check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    return created;
  }();
  return the_stream;
}

void wait_for_stream() { check(cudaStreamSynchronize(stream())); }

std::size_t multiprocessors() {
  static const int count = [] {
    int found = 0;
    check(cudaDeviceGetAttribute(&found, cudaDevAttrMultiProcessorCount, 0));
    return found;
  }();
  return static_cast<std::size_t>(count);
}

std::byte* mailbox() {
  static std::byte* the_mailbox = [] {
    std::byte* pinned = nullptr;
    check(cudaMallocHost(&pinned, mailbox_bytes));
    return pinned;
  }();
  return the_mailbox;
}

pool& pool::instance() {
  static pool the_pool;
  return the_pool;
}

char* pool::allocate(std::ptrdiff_t bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  char* block = nullptr;
  if (const auto cached = free_.find(size_class(size)); cached != free_.end()) {
    block = cached->second;
    free_.erase(cached);
  } else if (cudaMalloc(&block, size_class(size)) != cudaSuccess) {
    cudaGetLastError();
    trim();
    check(cudaMalloc(&block, size_class(size)));
  }
  taken_[block] = size;
  held_ += size;
  peak_ = std::max(peak_, held_);
  return block;
}

void pool::deallocate(char* block, std::size_t /*bytes*/) {
  const std::size_t size = taken_.extract(block).mapped();
  held_ -= size;
  free_.emplace(size_class(size), block);
}

void pool::trim() {
  for (const auto& [size, block] : free_) cudaFree(block);
  free_.clear();
}

std::size_t pool::peak_during(const std::function<void()>& work) {
  const std::size_t before = peak_ = held_;
  work();
  return peak_ - before;
}

void trim_pool() { pool::instance().trim(); }

}  // namespace kvtool::bench
