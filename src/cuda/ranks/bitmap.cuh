// The ranks of keys in a narrow range: a bit for each code in a window, and a count of the bits
// before each word. A key's rank is then one read.
#pragma once

#include "cuda/block/items.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 presence_threads = 512;
/// The bits that a block counts at once. A bitmap is a whole number of these.
inline constexpr u32 presence_tile_bits = presence_threads * 4 * 32;

/// Past this many bits for each row, or past what L2 holds, a partition costs less.
inline u32 most_presence_bits(u64 rows) {
  return static_cast<u32>(
      divide_up(smaller(16 * larger<u64>(rows, 1), u64{1} << 28), presence_tile_bits) *
      presence_tile_bits);
}

/// The codes low + (bit << shift), for each bit below `bits`.
struct presence_window {
  /// A window around a sample, `widening` times as wide for the keys that it missed. It has no
  /// bits if the sample is too wide. `shared_bits` are the low bits in which the sampled codes
  /// agree.
  template <class Code>
  __host__ __device__ static presence_window around(code_range<Code> range, u32 shared_bits,
                                                    u32 widening, u32 most_bits) {
    constexpr u32 least_bits = 1U << 20;
    const Code width = range.high - range.low;
    // A sample of few keys shares some low bits by luck, so a small window keeps them.
    const u32 shift = width < least_bits ? 0 : shared_bits;
    const u64 steps = width >> shift;
    if (steps >= most_bits / 4 * 3) return {};
    const u64 bits = smaller<u64>(larger<u64>(widening * steps, least_bits), most_bits);
    const u64 below = smaller<u64>((bits - steps) / 2, range.low >> shift);
    const auto low = static_cast<Code>(range.low - (below << shift));
    return {low, shift,
            static_cast<u32>(smaller<u64>(bits - 1, static_cast<Code>(~low) >> shift) + 1)};
  }

  [[nodiscard]] __host__ __device__ u32 tiles() const {
    return divide_up(bits, presence_tile_bits);
  }
  [[nodiscard]] __host__ __device__ u32 words() const {
    return tiles() * (presence_tile_bits / 32);
  }
  /// Low bits that should have been zero rotate to the top, and so fall outside.
  template <class Code>
  [[nodiscard]] __device__ Code bit_of(Code code) const {
    const Code offset = code - static_cast<Code>(low);
    return offset >> shift | offset << (-shift & (8 * sizeof(Code) - 1));
  }

  u64 low;
  u32 shift;
  u32 bits;
};

/// The chain and the marks must start as zeros, and lie side by side.
struct presence_bitmap {
  presence_bitmap() = default;
  presence_bitmap(u32 bits, carver& memory)
      : most_bits(bits),
        chain(memory.take_chain(bits / presence_tile_bits)),
        marks(memory.take<u32>(bits / 32)),
        ranks(memory.take<uint2>(bits / 32)) {}

  __device__ void mark(u32 bit) const { atomicOr(marks + bit / 32, 1U << bit % 32); }

  /// The whole grid calls it once the marks are set, and every thread gets their number. Words
  /// without a mark get ranks only for `every_word`.
  [[nodiscard]] __device__ u32 count(presence_window window, bool every_word) const {
    for (u32 tile = chain.take_tile(); tile < window.tiles(); tile = chain.take_tile()) {
      const u32 quad = tile * presence_threads + threadIdx.x;
      const uint4 own = reinterpret_cast<const uint4*>(marks)[quad];
      const u32 words[] = {own.x, own.y, own.z, own.w};
      const prefix<u32> bits = block_prefix_sum<presence_threads, u32>(
          __popc(own.x) + __popc(own.y) + __popc(own.z) + __popc(own.w));
      chain.publish(tile, bits.total);
      const u64 earlier = chain.block_rows_before<presence_threads>(tile);
      chain.publish_through(tile, earlier + bits.total);
      u32 before = static_cast<u32>(earlier) + bits.before;
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        if (words[i] != 0 || every_word) ranks[4 * quad + i] = {words[i], before};
        before += __popc(words[i]);
      }
    }
    return static_cast<u32>(chain.block_rows_before<presence_threads>(window.tiles()));
  }

  /// `word` is the bit's element of `ranks`.
  __device__ static u32 rank_in(uint2 word, u32 bit) {
    return word.y + __popc(word.x & ((1U << bit % 32) - 1));
  }
  [[nodiscard]] __device__ u32 rank_of(u32 bit) const { return rank_in(ranks[bit / 32], bit); }

  /// The grid calls `visit(rank, bit)` for each mark. A warp takes 32 words. Its lanes take a word
  /// each if they are sparse, and a bit each if not.
  template <class Visit>
  __device__ void for_marks(presence_window window, Visit visit) const {
    constexpr u32 sparse_marks = 4 * warp_lanes;
    for (u32 word = (warp() * gridDim.x + blockIdx.x) * warp_lanes + lane(); word < window.words();
         word += gridDim.x * presence_threads) {
      uint2 own = marks[word] != 0 ? ranks[word] : uint2{0, 0};
      if (warp_sum<u32>(__popc(own.x)) <= sparse_marks) {
        for (; own.x != 0; own.x &= own.x - 1)
          visit(own.y++, word * 32 + __ffs(static_cast<int>(own.x)) - 1);
        continue;
      }
      for (int other = 0; other < static_cast<int>(warp_lanes); ++other) {
        const uint2 theirs{__shfl_sync(all_lanes, own.x, other),
                           __shfl_sync(all_lanes, own.y, other)};
        if ((theirs.x >> lane() & 1U) != 0)
          visit(rank_in(theirs, lane()), (word - lane() + other) * 32 + lane());
      }
    }
  }

  u32 most_bits = 0;
  tile_chain chain{};
  u32* marks = nullptr;
  /// For each word of marks: the word, and the bits before it.
  uint2* ranks = nullptr;
};

}  // namespace kvtool::detail::gpu
