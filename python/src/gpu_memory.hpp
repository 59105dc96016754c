// One stream of one GPU, with memory from the framework that lends it.
#pragma once

#include <cuda_runtime_api.h>
#include <kvtool/detail/bridge/cuda_calls.hpp>

#include "array.hpp"

struct CUctx_st;

namespace kvtool::python {

void check_cuda(cudaError_t status);

class gpu_memory {
 public:
  gpu_memory(int device, std::uintptr_t stream, nb::object allocate);

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] bool is_lent() const { return allocate_ != nullptr; }

  /// Uninitialised. It may be freed while the stream still uses it: a framework reuses memory in
  /// stream order, and CUDA's own is freed when the GPU is idle.
  [[nodiscard]] array allocate(dtype type, std::size_t rows, std::size_t width = 1) const;
  [[nodiscard]] array zeros(dtype type, std::size_t rows, std::size_t width = 1) const;
  /// The end of a call whose results the framework will read on a stream of its own.
  void wait_unless_lent() const;

 private:
  int device_;
  cudaStream_t stream_;
  std::shared_ptr<const nb::object> allocate_;
};

inline std::byte* writable(const array& own) {
  return const_cast<std::byte*>(own.elements.bytes());
}

/// Makes a GPU the current one, and then gives the thread back the context it had, or none.
class current_device {
 public:
  explicit current_device(int device);
  current_device(const current_device&) = delete;
  current_device& operator=(const current_device&) = delete;
  ~current_device();

 private:
  CUctx_st* previous_ = nullptr;
  int (*restore_)(CUctx_st*) = nullptr;
};

/// Makes a GPU the current one, and lends its scratch memory, for the length of one call.
class gpu_call final : detail::scratch_resource {
 public:
  explicit gpu_call(const gpu_memory& memory);

  operator const detail::cuda_call&() const { return call_; }

 private:
  std::byte* allocate(std::size_t bytes) override;
  void deallocate(std::byte* block, std::size_t bytes) noexcept override;

  const gpu_memory& memory_;
  current_device device_;
  detail::cuda_call call_;
  arrays scratch_;
  /// Small blocks are cut from these, since each call of an allocator takes microseconds.
  arrays slabs_;
  std::size_t slab_used_ = 0;
};

}  // namespace kvtool::python
