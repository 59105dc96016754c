#include "cuda/runtime/transfer.hpp"

#include <cstring>

#include "base/tasks.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr std::size_t piece_bytes = pinned_block::large_bytes;
/// Sixteen fill a PCIe 5 link.
constexpr std::size_t most_lanes = 16;
/// Below this, the driver's own staging beats pinning memory.
constexpr std::size_t least_staged_bytes = 4 * piece_bytes;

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
    const pinned_block pinned(resources::current(), pinned_size::large);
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
