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

  /// Indexes source[i * stride] for i below `entries`, of which there are 1 to 65,535.
  __device__ sorted_index(std::byte* shared, const Code* source, u32 stride, u32 entries, u32 cells)
      : entries_(reinterpret_cast<Code*>(shared)),
        cells_(reinterpret_cast<u32*>(entries_ + entries)),
        parts_(source[0], source[u64{entries - 1} * stride], cells) {
    for (u32 i = threadIdx.x; i < entries; i += blockDim.x) entries_[i] = source[u64{i} * stride];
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

 protected:
  Code* entries_;
  u32* cells_;
  equal_parts<Code> parts_;
};

/// Finds places among 1 to 1,023 codes. All searches take the same steps, without branches, so that
/// several are in flight at once. If many codes share a cell, the cells give way to a tree that is
/// stored level by level, so that its upper levels cause no bank conflicts.
template <class Code>
class rank_index : sorted_index<Code> {
 public:
  __host__ __device__ static constexpr std::size_t shared_bytes(u32 entries) {
    return sorted_index<Code>::shared_bytes(entries, cells);
  }

  /// A barrier must follow.
  __device__ rank_index(std::byte* shared, const Code* source, u32 stride, u32 entries)
      : sorted_index<Code>(shared, source, stride, entries, cells), size_(entries) {
    u32 fullest = 0;
    for (u32 cell = threadIdx.x; cell < cells; cell += blockDim.x) {
      fullest = larger(fullest, (this->cells_[cell] >> 16) - (this->cells_[cell] & 0xFFFFU));
    }
    while (__syncthreads_or(fullest >= 2 * first_step_) != 0) first_step_ *= 2;
    if (first_step_ <= longest_step) return;
    const int levels = bit_width(entries);
    for (u32 node = threadIdx.x + 1; node < 1U << levels; node += blockDim.x) {
      const u32 at = ((2 * node + 1) << (levels - bit_width(node))) - (1U << levels) - 1;
      tree()[node] = at < entries ? this->entries_[at] : ~Code{0};
    }
  }

  /// How many entries are at or below each code.
  template <u32 N>
  __device__ void rank(const Code (&codes)[N], u32 (&ranks)[N]) const {
    if (first_step_ <= longest_step) return rank_in_cells(codes, ranks);
    for (u32& node : ranks) node = 1;
#pragma unroll 1
    for (u32 left = size_; left != 0; left /= 2) {
#pragma unroll
      for (u32 i = 0; i < N; ++i) ranks[i] = 2 * ranks[i] + (tree()[ranks[i]] <= codes[i] ? 1 : 0);
    }
    for (u32& node : ranks) node = smaller(node - (1U << bit_width(size_)), size_);
  }

 private:
  static constexpr u32 cells = 2048;
  /// With cells of eight codes or more, the tree is faster.
  static constexpr u32 longest_step = 4;

  /// Node n has the children 2n and 2n + 1.
  [[nodiscard]] __device__ Code* tree() const { return reinterpret_cast<Code*>(this->cells_); }

  template <u32 N>
  __device__ void rank_in_cells(const Code (&codes)[N], u32 (&ranks)[N]) const {
    constexpr u32 together = 4;
    static_assert(N % together == 0);
#pragma unroll
    for (u32 first = 0; first < N; first += together) {
      u32 ends[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 cell = this->cells_[this->parts_(codes[first + i])];
        ranks[first + i] = cell & 0xFFFFU;
        ends[i] = cell >> 16;
      }
#pragma unroll 1
      for (u32 step = first_step_; step != 0; step /= 2) {
#pragma unroll
        for (u32 i = 0; i < together; ++i) {
          const u32 next = ranks[first + i] + step;
          const Code entry = next <= ends[i] ? this->entries_[next - 1] : 0;
          if (next <= ends[i] && entry <= codes[first + i]) ranks[first + i] = next;
        }
      }
    }
  }

  u32 size_;
  u32 first_step_ = 1;
};

}  // namespace kvtool::detail::gpu
