#include "gpu_memory.hpp"

#include <dlfcn.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <kvtool/detail/fail.hpp>

#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <string>

namespace kvtool::python {

namespace {

constexpr std::size_t slab_bytes = std::size_t{2} << 20;
constexpr std::size_t block_alignment = 256;

/// Freeing waits for all that the GPU has to do, since a framework may still read the block. So it
/// is left to another thread. The process waits for those at exit.
void free_when_idle(int device, void* block) {
  static std::mutex guard;
  static std::list<std::future<void>> pending;
  const std::scoped_lock lock(guard);
  pending.remove_if([](const std::future<void>& each) {
    return each.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
  });
  pending.push_back(std::async(std::launch::async, [device, block] {
    // cudaFree would wait too, but with a lock that other threads' calls need.
    if (cudaSetDevice(device) == cudaSuccess) cudaDeviceSynchronize();
    cudaFree(block);
  }));
}

/// The runtime cannot say that a thread has no context, and starts one on the device that it is
/// told to go back to. The driver can, and the runtime has loaded it.
template <class Argument>
auto driver_call(const char* name) {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const call = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (call == nullptr) throw device_error(std::string("the CUDA driver lacks ") + name);
  return reinterpret_cast<int (*)(Argument)>(call);
}

}  // namespace

void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A later call must not report this error as its own.
  if (status == cudaErrorMemoryAllocation) throw out_of_memory("out of memory on the GPU");
  throw device_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

gpu_memory::gpu_memory(int device, std::uintptr_t stream, nb::object allocate)
    : device_(device),
      stream_(reinterpret_cast<cudaStream_t>(stream)),  // NOLINT(performance-no-int-to-ptr)
      allocate_(allocate.is_none() ? nullptr : share_object(std::move(allocate))) {}

array gpu_memory::allocate(dtype type, std::size_t rows, std::size_t width) const {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(rows, width * size_of(type), &bytes))
    detail::fail_allocation(SIZE_MAX, "the GPU");
  if (!is_lent()) {
    void* block = nullptr;
    check_cuda(cudaMalloc(&block, std::max<std::int64_t>(bytes, 1)));
    return {{type, static_cast<std::byte*>(block), rows * width},
            width,
            device_,
            std::shared_ptr<void>(block, std::bind_front(free_when_idle, device_))};
  }
  const gil_held gil;
  auto [made, address] =
      nb::cast<std::pair<nb::object, std::uintptr_t>>((*allocate_)(rows * width, name_of(type)));
  const auto owner = share_object(std::move(made));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  array result({type, reinterpret_cast<std::byte*>(address), rows * width}, width, device_, owner);
  result.allocated = *owner;
  return result;
}

array gpu_memory::zeros(dtype type, std::size_t rows, std::size_t width) const {
  array made = allocate(type, rows, width);
  if (rows != 0)
    check_cuda(cudaMemsetAsync(writable(made), 0, made.elements.size_bytes(), stream_));
  return made;
}

void gpu_memory::wait_unless_lent() const {
  if (!is_lent()) check_cuda(cudaStreamSynchronize(stream_));
}

current_device::current_device(int device) {
  int unused = 0;
  check_cuda(cudaGetDevice(&unused));  // It loads the driver, and starts no context.
  static const auto get_context = driver_call<CUctx_st**>("cuCtxGetCurrent");
  static const auto set_context = driver_call<CUctx_st*>("cuCtxSetCurrent");
  get_context(&previous_);
  restore_ = set_context;
  check_cuda(cudaSetDevice(device));
}

current_device::~current_device() { restore_(previous_); }

gpu_call::gpu_call(const gpu_memory& memory)
    : memory_(memory),
      device_(memory.device()),
      call_{memory.stream(), memory.is_lent() ? this : nullptr} {}

std::byte* gpu_call::allocate(std::size_t bytes) {
  if (bytes > slab_bytes / 2)
    return writable(scratch_.emplace_back(memory_.allocate(dtype::u8, bytes)));
  if (slabs_.empty() || slab_used_ + bytes > slab_bytes) {
    slabs_.push_back(memory_.allocate(dtype::u8, slab_bytes));
    slab_used_ = 0;
  }
  const std::size_t end =
      (slab_used_ + bytes + block_alignment - 1) / block_alignment * block_alignment;
  return writable(slabs_.back()) + std::exchange(slab_used_, end);
}

void gpu_call::deallocate(std::byte* block, std::size_t /*bytes*/) noexcept {
  std::erase_if(scratch_, [block](const array& held) { return held.elements.bytes() == block; });
}

}  // namespace kvtool::python
