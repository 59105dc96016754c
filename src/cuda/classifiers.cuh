// The ways a key is given a bin. Counting and scattering work with any of them.
//
// A classifier is a kernel argument. The whole block calls `bind` with `shared_bytes()` of shared
// memory and a segment number, then passes a barrier, and hands the result to `classify`. A
// bin of `no_bin` means that the key has none.
#pragma once

#include "cuda/block.cuh"
#include "cuda/results.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 no_bin = 0x7FFFFFFFU;

/// For classifiers that are arithmetic alone.
template <class Derived>
struct computed_bins {
  /// Computing a bin twice costs less than keeping it.
  static constexpr bool cheap = true;
  [[nodiscard]] __host__ __device__ static constexpr std::size_t shared_bytes() { return 0; }
  [[nodiscard]] __device__ Derived bind(std::byte* /*shared*/, u32 /*segment*/) const {
    return static_cast<const Derived&>(*this);
  }
};

/// A key's place in a window, less its `dropped_bits` low bits.
template <class Code>
struct window_bins : computed_bins<window_bins<Code>> {
  static constexpr bool can_miss = true;

  explicit window_bins(key_window window, u32 drop = 0)
      : low(static_cast<Code>(window.low)),
        bins(static_cast<Code>(window.bins)),
        shift(static_cast<u32>(window.shift)),
        dropped_bits(drop) {}

  /// Low bits that should have been zero rotate to the top, and so fall outside.
  [[nodiscard]] __device__ Code place(Code code) const {
    const Code offset = code - low;
    if constexpr (sizeof(Code) == 4) {
      return __funnelshift_r(offset, offset, shift);
    } else {
      return (offset >> shift) | (offset << (-shift & 63U));
    }
  }

  __device__ u32 operator()(Code code) const {
    const Code bin = place(code);
    return bin < bins ? static_cast<u32>(bin) >> dropped_bits : no_bin;
  }

  Code low;
  Code bins;
  u32 shift;
  u32 dropped_bits;
};

/// The key is its own bin.
struct direct_bins : computed_bins<direct_bins> {
  static constexpr bool can_miss = false;
  __device__ u32 operator()(u32 code) const { return code; }
};

/// Some bits of the number of a key's equal-width leaf.
template <class Code>
struct even_bins : computed_bins<even_bins<Code>> {
  static constexpr bool can_miss = false;

  even_bins(equal_parts<Code> all_leaves, u32 drop, u32 keep_mask)
      : leaves(all_leaves), dropped_bits(drop), mask(keep_mask) {}

  __device__ u32 operator()(Code code) const { return (leaves(code) >> dropped_bits) & mask; }

  equal_parts<Code> leaves;
  u32 dropped_bits;
  u32 mask;
};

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
    u32 fullest = 0;
    for (u32 cell = threadIdx.x; cell < cells; cell += blockDim.x) {
      fullest = larger(fullest, (cells_[cell] >> 16) - (cells_[cell] & 0xFFFFU));
    }
    while (__syncthreads_or(fullest >= 2 * first_step_) != 0) first_step_ *= 2;
  }

  /// How many entries are at or below each code.
  template <u32 N>
  __device__ void rank(const Code (&codes)[N], u32 (&ranks)[N]) const {
    // With few steps, every search takes as many as the fullest cell needs, without branches, so
    // that several are in flight at once. With many, it pays to let each stop when it can.
    constexpr u32 most_common_step = 16;
    if (first_step_ > most_common_step) {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        const u32 cell = cells_[parts_(codes[i])];
        ranks[i] = partition_point(cell & 0xFFFFU, cell >> 16,
                                   [&](u32 at) { return entries_[at] <= codes[i]; });
      }
      return;
    }
    constexpr u32 together = 4;
    static_assert(N % together == 0);
#pragma unroll
    for (u32 first = 0; first < N; first += together) {
      u32 ends[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 cell = cells_[parts_(codes[first + i])];
        ranks[first + i] = cell & 0xFFFFU;
        ends[i] = cell >> 16;
      }
#pragma unroll 1
      for (u32 step = first_step_; step != 0; step /= 2) {
#pragma unroll
        for (u32 i = 0; i < together; ++i) {
          const u32 next = ranks[first + i] + step;
          const Code entry = next <= ends[i] ? entries_[next - 1] : 0;
          if (next <= ends[i] && entry <= codes[first + i]) ranks[first + i] = next;
        }
      }
    }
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
  u32 first_step_ = 1;
};

/// A key's place in a sorted dictionary.
template <class Code>
struct dictionary_bins {
  static constexpr bool can_miss = true;

  [[nodiscard]] __host__ __device__ std::size_t shared_bytes() const {
    return sorted_index<Code>::shared_bytes(size, cells);
  }
  [[nodiscard]] __device__ auto bind(std::byte* shared, u32 /*segment*/) const {
    return [index = sorted_index<Code>(shared, codes, 1, size, cells)](Code code) {
      return index.find(code);
    };
  }

  const Code* codes;
  u32 size;
  u32 cells;
};

/// A key's place among splitters. Bin b of segment s starts at floors[(s * bins + b) * stride].
template <class Code>
struct splitter_bins {
  static constexpr bool can_miss = false;
  static constexpr bool cheap = false;
  static constexpr u32 cells = 2048;

  [[nodiscard]] __host__ __device__ std::size_t shared_bytes() const {
    return sorted_index<Code>::shared_bytes(bins - 1, cells);
  }
  [[nodiscard]] __device__ sorted_index<Code> bind(std::byte* shared, u32 segment) const {
    return {shared, floors + (u64{segment} * bins + 1) * stride, stride, bins - 1, cells};
  }

  const Code* floors;
  /// At least 2.
  u32 bins;
  u32 stride;
};

/// Applies what a classifier's `bind` returned to all of a thread's codes.
template <class BinOf, class Bits, u32 N>
__device__ void classify(const BinOf& bin_of, const Bits (&codes)[N], u32 (&bins)[N]) {
  if constexpr (std::is_same_v<BinOf, sorted_index<Bits>>) {
    bin_of.rank(codes, bins);
  } else {
#pragma unroll
    for (u32 i = 0; i < N; ++i) bins[i] = bin_of(codes[i]);
  }
}

}  // namespace kvtool::detail::gpu
