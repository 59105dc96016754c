#include "cuda/runtime/context.cuh"

#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "base/report.hpp"

// Clang, which reads this file for the linter, does not define it.
#if !defined(__CUDA_ARCH_LIST__)
#define __CUDA_ARCH_LIST__ 0  // NOLINT(bugprone-reserved-identifier)
#endif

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

__global__ void version_kernel() {}

/// They are read once, since a small call would feel the questions.
const device_limits& current_limits() {
  static std::mutex guard;
  static std::map<int, device_limits> known;
  int device = 0;
  check(cudaGetDevice(&device));
  const std::scoped_lock lock(guard);
  if (const auto found = known.find(device); found != known.end()) return found->second;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, version_kernel));
  return known[device] = {
             attribute(cudaDevAttrMultiProcessorCount, device),
             attribute(cudaDevAttrMaxThreadsPerMultiProcessor, device),
             attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
             attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) - static_shared_bytes,
             attributes.ptxVersion >= 90};
}

std::string missing_kernels() {
  int device = 0;
  cudaDeviceProp card{};
  if (cudaGetDevice(&device) == cudaSuccess) cudaGetDeviceProperties(&card, device);
  const std::string own = std::to_string(card.major * 10 + card.minor);
  std::string built;
  for (const int architecture : {__CUDA_ARCH_LIST__})
    built += (built.empty() ? "sm_" : ", sm_") + std::to_string(architecture / 10);
  return std::string("this build of kvtool has kernels for ") + built + ", and none for the " +
         static_cast<const char*>(card.name) + ", which is sm_" + own +
         "; build it again with -DCMAKE_CUDA_ARCHITECTURES=" + own + ", or with CUDAARCHS=" + own +
         " in the environment of pip";
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A later launch must not report this error as its own.
  if (status == cudaErrorMemoryAllocation) throw out_of_memory("out of memory on the GPU");
  if (status == cudaErrorNoKernelImageForDevice) throw device_error(missing_kernels());
  throw device_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

context::context(const cuda_call& call)
    : call_(call),
      thresholds_(call.thresholds != nullptr ? *call.thresholds : tuning{}),
      limits_(current_limits()),
      shared_bytes_(
          std::min(limits_.opt_in_bytes, thresholds_.shared_bytes - static_shared_bytes)) {
  overlap_.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap_.val.programmaticStreamSerializationAllowed = 1;
  if (!may_wait()) return;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream(), &capture);
  if (status == cudaErrorStreamCaptureImplicit || capture != cudaStreamCaptureStatusNone) {
    cudaGetLastError();
    throw invalid_argument(
        "this call waits for its result, so a CUDA graph cannot capture it; use the calls of "
        "<kvtool/async.hpp>, or size= in Python");
  }
  check(status);
}

u32 context::seed() const {
  const auto fresh = static_cast<u32>(std::chrono::steady_clock::now().time_since_epoch().count());
  if (call_.report == nullptr) return fresh;
  if (!call_.report->seed) call_.report->seed = fresh;
  return *call_.report->seed;
}

resources& context::kept() {
  if (resources_ == nullptr) resources_ = &resources::current();
  return *resources_;
}

context::~context() {
  if (!may_wait()) return;
  // The pool can give back only what it has seen freed.
  if (hold_) busy_ = true;
  settle();
}

void context::settle() noexcept {
  if (busy_) cudaStreamSynchronize(stream());
  busy_ = false;
  return_retired();
}

std::size_t context::resident_blocks(u32 threads, std::size_t shared_bytes) const {
  const std::size_t by_memory = limits_.shared_per_multiprocessor /
                                (shared_bytes + static_shared_bytes + driver_shared_bytes);
  return limits_.multiprocessors *
         std::max<std::size_t>(1,
                               std::min(by_memory, limits_.threads_per_multiprocessor / threads));
}

void context::note(std::string_view algorithm) const { note_path(call_.report, algorithm); }

cudaLaunchConfig_t context::configure(const void* kernel, launch_shape shape) {
  if (shape.shared_bytes > shared_bytes_ || shape.blocks > 0x7FFFFFFF) {
    throw device_error("a kernel needs more shared memory or blocks than this GPU offers");
  }
  // Always the same value, since other host threads may be launching this kernel too.
  if (shape.shared_bytes + static_shared_bytes > 48 * std::size_t{1024}) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(limits_.opt_in_bytes)));
  }
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<u32>(shape.blocks);
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = stream();
  config.attrs = &overlap_;
  // The first kernel has nothing of this call to overlap with.
  config.numAttrs = limits_.kernels_overlap && launched_ ? 1 : 0;
  launched_ = true;
  return config;
}

void context::wait() {
  if (busy_) check(cudaStreamSynchronize(stream()));
  busy_ = false;
  return_retired();
}

u32 context::wait_for(u32& word) {
  const auto seen = [&] { return std::atomic_ref(word).load(std::memory_order_acquire); };
  while (busy_ && seen() == 0) {
    const cudaError_t status = cudaStreamQuery(stream());
    if (status != cudaErrorNotReady) check(status);
    busy_ = status == cudaErrorNotReady;
  }
  return seen();
}

void context::read_bytes(std::span<std::byte> to, const std::byte* from) {
  const pinned_block pad(kept(), pinned_size::small);
  copy(pad.bytes(), from, to.size());
  wait();
  std::memcpy(to.data(), pad.bytes(), to.size());
}

std::byte* context::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (!may_wait()) return call_.scratch->allocate(bytes);
  std::byte* block = nullptr;
  if (call_.scratch != nullptr) {
    if (bytes >= large_bytes && !blocks_.empty()) wait();
    // Room for every block, so that `release` cannot fail.
    if (++allocations_ > blocks_.capacity()) blocks_.reserve(2 * allocations_);
    block = call_.scratch->allocate(bytes);
  } else {
    if (bytes >= large_bytes && !hold_) hold_.emplace(kept());
    cudaMemPool_t pool = kept().pool();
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
  if (!may_wait()) return call_.scratch->deallocate(block, bytes);
  if (call_.scratch != nullptr) {
    blocks_.emplace_back(block, bytes);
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
  for (const std::span<std::byte> block : blocks_) {
    call_.scratch->deallocate(block.data(), block.size());
    held_bytes_ -= block.size();
  }
  blocks_.clear();
}

}  // namespace kvtool::detail::gpu
