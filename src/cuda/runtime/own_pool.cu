#include "cuda/runtime/own_pool.cuh"

#include <map>
#include <mutex>

#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {
namespace {

/// What a pool keeps between calls, so that small calls never reach the driver.
constexpr u64 kept_bytes = u64{256} << 20;

struct pool_entry {
  [[nodiscard]] cudaError_t keep(u64 bytes) const {
    return pool == nullptr ? cudaSuccess
                           : cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes);
  }

  cudaMemPool_t pool = nullptr;
  std::size_t holds = 0;
};

std::mutex guard;

pool_entry& entry_of(int device) {
  static std::map<int, pool_entry> entries;
  if (const auto found = entries.find(device); found != entries.end()) return found->second;
  pool_entry entry;
  int supported = 0;
  check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device));
  if (supported != 0) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    check(cudaMemPoolCreate(&entry.pool, &properties));
    check(entry.keep(kept_bytes));
  }
  return entries[device] = entry;
}

}  // namespace

cudaMemPool_t own_pool(int device) {
  const std::scoped_lock lock(guard);
  return entry_of(device).pool;
}

pool_hold::pool_hold(int device) : device_(device) {
  const std::scoped_lock lock(guard);
  pool_entry& entry = entry_of(device);
  check(entry.keep(~u64{0}));
  ++entry.holds;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the entry exists, so finding it cannot throw.
pool_hold::~pool_hold() {
  const std::scoped_lock lock(guard);
  pool_entry& entry = entry_of(device_);
  if (--entry.holds == 0 && entry.keep(kept_bytes) != cudaSuccess) cudaGetLastError();
}

}  // namespace kvtool::detail::gpu
