#include "cuda/runtime/resources.cuh"

#include <cstring>
#include <map>

#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {
namespace {

/// What a pool keeps between calls, so that small calls never reach the driver.
constexpr u64 kept_bytes = u64{256} << 20;

cudaError_t keep(cudaMemPool_t pool, u64 bytes) {
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes);
}

cudaMemPool_t make_pool(int device) {
  int supported = 0;
  check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device));
  if (supported == 0) return nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties));
  check(keep(pool, kept_bytes));
  return pool;
}

}  // namespace

resources& resources::current() {
  static std::mutex guard;
  static std::map<std::pair<int, unsigned long long>, resources> all;
  // No two streams of a process ever share a number, and a reset replaces the default stream.
  std::pair<int, unsigned long long> name{};
  check(cudaGetDevice(&name.first));
  check(cudaStreamGetId(cudaStreamLegacy, &name.second));
  const std::scoped_lock lock(guard);
  if (const auto found = all.find(name); found != all.end()) return found->second;
  cudaMemPool_t pool = make_pool(name.first);
  resources& made = all[name];
  made.pool_ = pool;
  return made;
}

pool_hold::pool_hold(resources& owner) : owner_(owner) {
  const std::scoped_lock lock(owner.guard_);
  if (owner.pool_ != nullptr) check(keep(owner.pool_, ~u64{0}));
  ++owner.holds_;
}

pool_hold::~pool_hold() {
  const std::scoped_lock lock(owner_.guard_);
  if (--owner_.holds_ != 0 || owner_.pool_ == nullptr) return;
  if (keep(owner_.pool_, kept_bytes) != cudaSuccess ||
      cudaMemPoolTrimTo(owner_.pool_, kept_bytes) != cudaSuccess) {
    cudaGetLastError();
  }
}

pinned_block::pinned_block(resources& owner, pinned_size size)
    : owner_(owner), spare_(owner.spare_.at(static_cast<std::size_t>(size))) {
  {
    const std::scoped_lock lock(owner.guard_);
    bytes_ = spare_;
    if (bytes_ != nullptr) std::memcpy(static_cast<void*>(&spare_), bytes_, sizeof(spare_));
  }
  if (bytes_ != nullptr) return;
  check(cudaHostAlloc(&bytes_, size == pinned_size::small ? small_bytes : large_bytes,
                      cudaHostAllocMapped));
}

pinned_block::~pinned_block() {
  const std::scoped_lock lock(owner_.guard_);
  std::memcpy(bytes_, static_cast<const void*>(&spare_), sizeof(spare_));
  spare_ = bytes_;
}

}  // namespace kvtool::detail::gpu
