// Columns whose width is known only at run time, and the cutting of arrays from scratch memory.
#pragma once

#include "cuda/block/look_back.cuh"
#include "cuda/runtime/outcome.cuh"

namespace kvtool::detail::gpu {

/// Counts or row numbers of 4 or 8 bytes. Without memory, nothing is written.
struct index_column {
  [[nodiscard]] __host__ __device__ bool wanted() const { return bytes != nullptr; }
  __device__ u64 operator[](u64 row) const {
    return width == sizeof(u32) ? load<u32>(bytes, row) : load<u64>(bytes, row);
  }
  __device__ void put(u64 row, u64 number) const {
    if (width == sizeof(u32)) {
      store(bytes, row, static_cast<u32>(number));
    } else {
      store(bytes, row, number);
    }
  }

  std::byte* bytes = nullptr;
  u32 width = sizeof(u64);
};

/// Calls `work` with a zero of the unsigned type of 4 or 8 bytes.
template <class Work>
__device__ void with_width(u32 width, Work work) {
  if (width == sizeof(u32)) {
    work(u32{});
  } else {
    work(u64{});
  }
}

/// Cuts arrays from one block of memory, or with none only adds up their sizes.
class carver {
 public:
  explicit carver(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::size_t size) {
    constexpr std::size_t line_bytes = 128;
    std::byte* first = memory_ != nullptr && size != 0 ? memory_ + used_ : nullptr;
    used_ += divide_up(size * sizeof(T), line_bytes) * line_bytes;
    return reinterpret_cast<T*>(first);
  }
  tile_chain take_chain(std::size_t tiles) {
    return {take<u64>(tile_chain::words_for(tiles)), tiles};
  }
  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
};

}  // namespace kvtool::detail::gpu
