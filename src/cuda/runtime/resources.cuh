// What the library keeps on a GPU between calls: a pool for scratch, and pinned host memory.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace kvtool::detail::gpu {

enum class pinned_size : std::uint8_t { small, large };

class resources {
 public:
  /// Those of the current device. They last as long as the process, and a device that has been
  /// reset gets new ones.
  static resources& current();

  /// Null where the device has no stream-ordered allocator.
  [[nodiscard]] cudaMemPool_t pool() const { return pool_; }

 private:
  friend class pool_hold;
  friend class pinned_block;

  std::mutex guard_;
  cudaMemPool_t pool_ = nullptr;
  std::size_t holds_ = 0;
  /// For each size, the first block of a list that runs through the blocks themselves.
  std::array<std::byte*, 2> spare_{};
};

/// While one of these lives, the pool gives nothing back. Otherwise it would at every wait, and a
/// call with several steps would map its scratch afresh for each. The last one to go trims it.
class pool_hold {
 public:
  explicit pool_hold(resources& owner);
  pool_hold(const pool_hold&) = delete;
  pool_hold& operator=(const pool_hold&) = delete;
  ~pool_hold();

 private:
  resources& owner_;
};

/// Host memory that kernels can write. Freeing it would stall the whole device, so it goes back to
/// a list.
class pinned_block {
 public:
  static constexpr std::size_t small_bytes = std::size_t{40} << 10;
  /// Large enough to hide a copy's set-up, and small enough to stay in the cache and pin quickly.
  static constexpr std::size_t large_bytes = std::size_t{2} << 20;

  pinned_block(resources& owner, pinned_size size);
  pinned_block(const pinned_block&) = delete;
  pinned_block& operator=(const pinned_block&) = delete;
  ~pinned_block();

  [[nodiscard]] std::byte* bytes() const { return bytes_; }

 private:
  resources& owner_;
  std::byte*& spare_;
  std::byte* bytes_ = nullptr;
};

}  // namespace kvtool::detail::gpu
