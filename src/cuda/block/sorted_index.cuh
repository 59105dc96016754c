// Searching sorted codes in shared memory.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 no_bin = 0x7FFFFFFFU;

/// Sorted codes in shared memory, behind a table that cuts their range into equal cells. A search
/// reads one cell and bisects only the entries in it.
template <class Code>
class sorted_index {
 public:
  __host__ __device__ static constexpr std::size_t shared_bytes(u32 entries, u32 cells) {
    return divide_up(entries * sizeof(Code) + cells * sizeof(u32), 16) * 16;
  }

  /// Indexes 1 to 65,535 codes, which may lie at the start of `shared` already.
  __device__ sorted_index(std::byte* shared, const Code* source, u32 entries, u32 cells)
      : entries_(reinterpret_cast<Code*>(shared)),
        cells_(reinterpret_cast<u32*>(entries_ + entries)),
        parts_(source[0], source[entries - 1], cells) {
    for (u32 i = threadIdx.x; i < entries && source != entries_; i += blockDim.x)
      entries_[i] = source[i];
    __syncthreads();
    // A cell is two 16-bit halves: its first entry and its end, which is the next cell's first.
    auto* halves = reinterpret_cast<u16*>(cells_);
    for (u32 cell = threadIdx.x; cell <= cells; cell += blockDim.x) {
      const auto first = static_cast<u16>(
          partition_point(0U, entries, [&](u32 i) { return parts_.inside(entries_[i]) < cell; }));
      if (cell != cells) halves[2 * cell] = first;
      if (cell != 0) halves[2 * cell - 1] = first;
    }
    __syncthreads();
  }

  /// The entry equal to `code`, or no_bin.
  [[nodiscard]] __device__ u32 find(Code code) const {
    const u32 cell = cells_[parts_(code)];
    u32 low = cell & 0xFFFFU;
    u32 high = cell >> 16;
    while (low < high) {
      const u32 middle = (low + high) / 2;
      const Code entry = entries_[middle];
      if (entry == code) return middle;
      if (entry < code) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return no_bin;
  }

 private:
  Code* entries_;
  u32* cells_;
  equal_parts<Code> parts_;
};

}  // namespace kvtool::detail::gpu
