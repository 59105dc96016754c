// One call's stream, scratch memory and device limits. All CUDA work goes through a context, so
// none can land on another stream or go unchecked.
#pragma once

#include <kvtool/detail/bridge/cuda_calls.hpp>

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/tuning.hpp"
#include "columns/key_maps.hpp"
#include "cuda/plan/tile_sizes.hpp"
#include "cuda/runtime/resources.cuh"

namespace kvtool::detail::gpu {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Throws out_of_memory or device_error.
void check(cudaError_t status);

struct launch_shape {
  std::size_t blocks;
  u32 threads;
  std::size_t shared_bytes = 0;
};

struct device_limits {
  std::size_t multiprocessors;
  std::size_t threads_per_multiprocessor;
  std::size_t shared_per_multiprocessor;
  std::size_t opt_in_bytes;
  /// Whether the code that this GPU runs was compiled to wait for the kernel before it.
  bool kernels_overlap;
};

class context {
 public:
  explicit context(const cuda_call& call);
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context();

  [[nodiscard]] cudaStream_t stream() const { return call_.stream; }
  [[nodiscard]] const tuning& thresholds() const { return thresholds_; }
  /// The most dynamic shared memory that a block may ask for.
  [[nodiscard]] std::size_t shared_bytes() const { return shared_bytes_; }
  /// How many blocks of this shape the GPU runs at once, registers permitting.
  [[nodiscard]] std::size_t resident_blocks(u32 threads, std::size_t shared_bytes) const;

  void note(std::string_view algorithm) const;

  /// Whether the host may wait for the stream, and so read what kernels have found.
  [[nodiscard]] bool may_wait() const { return call_.pace == call_pace::waits; }
  [[nodiscard]] resources& kept();
  /// For samples. It differs from call to call, unless the report gives it.
  [[nodiscard]] u32 seed() const;

  /// Every kernel starts with `follow_previous_kernel`, so it may be set up while that one runs.
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), launch_shape shape, Arguments&&... arguments) {
    if (shape.blocks == 0) return;
    enqueue([&] {
      const cudaLaunchConfig_t config = configure(reinterpret_cast<const void*>(kernel), shape);
      return cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...);
    });
  }

  /// `work` puts something on the stream, and returns its status.
  template <class Work>
  void enqueue(Work work) {
    if (call_.pace == call_pace::measures) return;
    busy_ = true;
    check(work());
  }

  template <class T>
  void zero(T* first, std::size_t size) {
    if (size != 0) enqueue([&] { return cudaMemsetAsync(first, 0, size * sizeof(T), stream()); });
  }

  template <class T>
  void copy(T* to, const T* from, std::size_t size) {
    if (size == 0) return;
    enqueue(
        [&] { return cudaMemcpyAsync(to, from, size * sizeof(T), cudaMemcpyDefault, stream()); });
  }

  void wait();
  /// Waits until a kernel has set a word in pinned memory, or all have ended. Returns the word.
  u32 wait_for(u32& word);
  /// The same for a destructor. Work is pending there only while an error unwinds, and that error
  /// is the one to report.
  void settle() noexcept;
  /// Waits even if no work is pending, after which other streams may use this one's allocations.
  void share() {
    busy_ = true;
    wait();
  }

  /// Copies what fits a small pinned block to the host, and waits for the stream.
  void read_bytes(std::span<std::byte> to, const std::byte* from);

  template <class T>
  T read(const T* source) {
    T value;
    read_bytes(std::as_writable_bytes(std::span(&value, 1)),
               reinterpret_cast<const std::byte*>(source));
    return value;
  }

  std::byte* allocate(std::size_t bytes);
  /// The caller's allocator may know nothing of streams, so a block that queued work could still
  /// touch goes back to it only after the next wait.
  void release(std::byte* block, std::size_t bytes) noexcept;

 private:
  cudaLaunchConfig_t configure(const void* kernel, launch_shape shape);
  void return_retired() noexcept;

  cuda_call call_;
  tuning thresholds_;
  const device_limits& limits_;
  std::size_t shared_bytes_;
  bool launched_ = false;
  resources* resources_ = nullptr;
  cudaLaunchAttribute overlap_{};
  std::optional<pool_hold> hold_;
  bool busy_ = false;
  std::size_t held_bytes_ = 0;
  std::size_t allocations_ = 0;
  /// Blocks of the caller's allocator that await their return.
  std::vector<std::span<std::byte>> blocks_;
};

/// Uninitialised scratch memory.
template <class T>
class buffer {
 public:
  buffer() = default;
  buffer(context& owner, std::size_t size)
      : owner_(&owner),
        data_(reinterpret_cast<T*>(
            owner.allocate(size <= unlimited / 2 / sizeof(T) ? size * sizeof(T) : unlimited / 2))),
        size_(size) {}
  buffer(buffer&& other) noexcept { *this = std::move(other); }
  buffer& operator=(buffer&& other) noexcept {
    if (this == &other) return *this;
    reset();
    owner_ = other.owner_;
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer() { reset(); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(data_); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void reset() noexcept {
    if (data_ != nullptr) owner_->release(bytes(), size_ * sizeof(T));
    data_ = nullptr;
    size_ = 0;
  }

 private:
  context* owner_ = nullptr;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class T>
buffer<T> zeroed(context& ctx, std::size_t size) {
  buffer<T> result(ctx, size);
  ctx.zero(result.data(), size);
  return result;
}

/// Room in scratch memory.
class buffer_sink final : public column_sink {
 public:
  buffer_sink(context& ctx, dtype type) : ctx_(ctx), type_(type) {}

  std::byte* reserve(std::size_t most_rows) override {
    rows_.reset();
    rows_ = buffer<std::byte>(ctx_, std::min(most_rows, unlimited / 16) * size_of(type_));
    return rows_.data();
  }

  [[nodiscard]] column_view view(std::size_t rows) const { return {type_, rows_.data(), rows}; }

 private:
  context& ctx_;
  dtype type_;
  buffer<std::byte> rows_;
};

}  // namespace kvtool::detail::gpu
