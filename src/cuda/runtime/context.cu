#include "cuda/runtime/context.cuh"

#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <cstring>

#include <mutex>
#include <string>

#include "base/report.hpp"

namespace kvtool::detail::gpu {
namespace {

/// Set aside for a kernel's static shared memory, which is only scan storage and a few words.
constexpr std::size_t static_shared_bytes = 2048;
/// What the driver takes from each block's shared memory.
constexpr std::size_t driver_shared_bytes = 1024;
/// Before an allocation this large, waiting to return retired blocks costs little and saves much.
constexpr std::size_t large_bytes = std::size_t{32} << 20;

std::size_t attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device));
  return static_cast<std::size_t>(value);
}

/// Pinned memory for small reads, which it makes faster. Freeing it would stall the whole device,
/// so each block goes back to a list for the next reader.
class landing_pad {
 public:
  landing_pad() {
    const std::scoped_lock lock(guard);
    if (spare == nullptr) {
      check(cudaHostAlloc(&block_, sizeof(block), cudaHostAllocPortable));
    } else {
      block_ = std::exchange(spare, spare->next);
    }
  }
  landing_pad(const landing_pad&) = delete;
  landing_pad& operator=(const landing_pad&) = delete;
  ~landing_pad() {
    const std::scoped_lock lock(guard);
    block_->next = std::exchange(spare, block_);
  }

  [[nodiscard]] std::byte* bytes() const { return block_->bytes; }

 private:
  struct block {
    std::byte bytes[context::most_read_bytes];
    block* next;
  };

  static inline std::mutex guard;
  static inline block* spare = nullptr;
  block* block_ = nullptr;
};

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A later launch must not report this error as its own.
  if (status == cudaErrorMemoryAllocation) throw out_of_memory("out of memory on the GPU");
  throw device_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

context::context(const cuda_call& call)
    : call_(call), thresholds_(call.thresholds != nullptr ? *call.thresholds : tuning{}) {
  check(cudaGetDevice(&device_));
  multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount, device_);
  threads_per_multiprocessor_ = attribute(cudaDevAttrMaxThreadsPerMultiProcessor, device_);
  shared_per_multiprocessor_ = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device_);
  opt_in_bytes_ = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device_) - static_shared_bytes;
  shared_bytes_ = std::min(opt_in_bytes_, thresholds_.shared_bytes - static_shared_bytes);
}

context::~context() {
  // Work is pending here only while an error unwinds, and that error is the one to report.
  if (busy_) cudaStreamSynchronize(stream());
  return_retired();
}

std::size_t context::resident_blocks(u32 threads, std::size_t shared_bytes) const {
  const std::size_t by_memory =
      shared_per_multiprocessor_ / (shared_bytes + static_shared_bytes + driver_shared_bytes);
  return multiprocessors_ *
         std::max<std::size_t>(1, std::min(by_memory, threads_per_multiprocessor_ / threads));
}

void context::note(std::string_view algorithm) const { note_path(call_.report, algorithm); }

void context::prepare(const void* kernel, launch_shape shape) const {
  if (shape.shared_bytes > shared_bytes_ || shape.blocks > 0x7FFFFFFF) {
    throw device_error("a kernel needs more shared memory or blocks than this GPU offers");
  }
  // Always the same value, since other host threads may be launching this kernel too.
  if (shape.shared_bytes + static_shared_bytes > 48 * std::size_t{1024}) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(opt_in_bytes_)));
  }
}

void context::wait() {
  if (busy_) check(cudaStreamSynchronize(stream()));
  busy_ = false;
  return_retired();
}

void context::read_bytes(std::span<std::byte> to, const std::byte* from) {
  const landing_pad pad;
  copy(pad.bytes(), from, to.size());
  wait();
  std::memcpy(to.data(), pad.bytes(), to.size());
}

std::byte* context::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  std::byte* block = nullptr;
  if (call_.scratch != nullptr) {
    if (bytes >= large_bytes && !retired_.empty()) wait();
    // Room for every block, so that `release` cannot fail.
    if (++allocations_ > retired_.capacity()) retired_.reserve(2 * allocations_);
    block = call_.scratch->allocate(bytes);
  } else {
    if (bytes >= large_bytes && !hold_) hold_.emplace(device_);
    cudaMemPool_t pool = own_pool(device_);
    const cudaError_t status = pool != nullptr ? cudaMallocAsync(&block, bytes, pool, stream())
                                               : cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail_allocation(bytes, "the GPU");
    }
    check(status);
  }
  held_bytes_ += bytes;
  if (call_.report != nullptr) {
    call_.report->peak_device_bytes = std::max(call_.report->peak_device_bytes, held_bytes_);
  }
  return block;
}

void context::release(std::byte* block, std::size_t bytes) noexcept {
  if (call_.scratch != nullptr) {
    retired_.emplace_back(block, bytes);
    if (!busy_) return_retired();
    return;
  }
  // Freeing fails only on a broken device, which the next checked call reports.
  if (cudaFreeAsync(block, stream()) == cudaErrorNotSupported) {
    cudaGetLastError();
    cudaFree(block);
  }
  held_bytes_ -= bytes;
}

void context::return_retired() noexcept {
  for (const std::span<std::byte> block : retired_) {
    call_.scratch->deallocate(block.data(), block.size());
    held_bytes_ -= block.size();
  }
  retired_.clear();
}

}  // namespace kvtool::detail::gpu
