#include "cuda/runtime/transfer.hpp"

#include <cstring>
#include <mutex>

#include "base/tasks.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Large enough to hide a copy's set-up, and small enough to stay in the cache and to pin quickly.
constexpr std::size_t piece_bytes = std::size_t{2} << 20;
/// Sixteen fill a PCIe 5 link.
constexpr std::size_t most_lanes = 16;
/// Below this, the driver's own staging beats pinning memory.
constexpr std::size_t least_staged_bytes = 4 * piece_bytes;

/// A pinned buffer. Freeing one would stall the whole device, so it goes back to a list.
class pinned_piece {
 public:
  pinned_piece() {
    {
      const std::scoped_lock lock(guard);
      if (spare != nullptr) block_ = std::exchange(spare, spare->next);
    }
    if (block_ == nullptr) check(cudaHostAlloc(&block_, piece_bytes, cudaHostAllocPortable));
  }
  pinned_piece(const pinned_piece&) = delete;
  pinned_piece& operator=(const pinned_piece&) = delete;
  ~pinned_piece() {
    const std::scoped_lock lock(guard);
    block_->next = std::exchange(spare, block_);
  }

  [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(block_); }

 private:
  struct block {
    block* next;
  };

  static inline std::mutex guard;
  static inline block* spare = nullptr;
  block* block_ = nullptr;
};

void copy_now(std::byte* to, const std::byte* from, std::size_t size) {
  if (size == 0) return;
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, cudaStreamPerThread));
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

/// Calls `move(offset, pinned bytes)` for each piece of `size` bytes.
template <class Move>
void in_pieces(std::size_t size, Move move) {
  int device = 0;
  check(cudaGetDevice(&device));
  run_tasks(divide_up(size, piece_bytes), most_lanes, [&](std::size_t piece) {
    check(cudaSetDevice(device));
    const pinned_piece pinned;
    const std::size_t offset = piece * piece_bytes;
    move(offset, std::span(pinned.bytes(), std::min(piece_bytes, size - offset)));
  });
}

}  // namespace

void upload(std::span<std::byte> device, const byte_source& source) {
  in_pieces(device.size(), [&](std::size_t offset, std::span<std::byte> pinned) {
    source(offset, pinned);
    copy_now(&device[offset], pinned.data(), pinned.size());
  });
}

void upload(std::span<std::byte> device, const std::byte* host) {
  if (device.size() < least_staged_bytes) return copy_now(device.data(), host, device.size());
  upload(device, [host](std::uint64_t offset, std::span<std::byte> bytes) {
    std::memcpy(bytes.data(), host + offset, bytes.size());
  });
}

void download(std::span<std::byte> host, const std::byte* device) {
  if (host.size() < least_staged_bytes) return copy_now(host.data(), device, host.size());
  in_pieces(host.size(), [&](std::size_t offset, std::span<std::byte> pinned) {
    copy_now(pinned.data(), device + offset, pinned.size());
    std::memcpy(&host[offset], pinned.data(), pinned.size());
  });
}

}  // namespace kvtool::detail::gpu
