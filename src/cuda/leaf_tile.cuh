// One leaf in one block: its keys in registers, and the ways of putting them in order in shared
// memory. Which way applies depends only on the keys themselves.
#pragma once

#include <cub/block/block_merge_sort.cuh>

#include "cuda/block.cuh"
#include "cuda/limits.cuh"

namespace kvtool::detail::gpu {

/// Sorts keys[0, size) in shared memory, and may overwrite the element after the last slot.
template <u32 Threads, u32 Items, class Code>
__device__ __noinline__ void merge_sort_leaf(u32 size) {
  using sorter = cub::BlockMergeSort<Code, Threads, Items>;
  auto* keys = reinterpret_cast<Code*>(dynamic_shared());
  Code mine[Items];
  const u32 first = threadIdx.x * Items;
#pragma unroll
  for (u32 i = 0; i < Items; ++i) mine[i] = first + i < size ? keys[first + i] : ~Code{0};
  __syncthreads();
  sorter(*reinterpret_cast<typename sorter::TempStorage*>(keys)).Sort(mine, [](Code a, Code b) {
    return a < b;
  });
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < Items; ++i) keys[first + i] = mine[i];
  __syncthreads();
}

template <class Code, u32 Threads>
struct leaf_tile {
  static constexpr u32 items = leaf_items;
  static constexpr u32 slots = Threads * items;
  static constexpr std::size_t shared_bytes = slots * (sizeof(Code) + sizeof(u32));

  /// A bin this full is worth checking for whether it holds one key many times.
  static constexpr u32 crowded_bin = 12;
  /// Past this many comparisons per key, a merge sort is faster than ranking within bins.
  static constexpr u32 most_comparisons = 32;
  static constexpr u32 mixed_flag = 1U << 31;

  [[nodiscard]] __device__ Code* keys() const { return reinterpret_cast<Code*>(dynamic_shared()); }
  /// One word per slot. Each way of ordering gives it its own meaning.
  [[nodiscard]] __device__ u32* table() const { return reinterpret_cast<u32*>(keys() + slots); }
  [[nodiscard]] __device__ bool holds(u32 item) const { return item * Threads + threadIdx.x < size; }

  __device__ void clear_table() const {
#pragma unroll
    for (u32 i = 0; i < items / 2; ++i) {
      reinterpret_cast<uint2*>(table())[i * Threads + threadIdx.x] = {0, 0};
    }
  }

  /// Loads 1 to `slots` keys, finds their range and clears the table. Ends with a barrier.
  __device__ void load(key_span<Code> source) {
    __shared__ Code warp_lows[Threads / warp_lanes];
    __shared__ Code warp_highs[Threads / warp_lanes];
    size = static_cast<u32>(source.size);
#pragma unroll
    for (u32 i = 0; i < items; ++i) codes[i] = source.data[smaller(i * Threads + threadIdx.x, size - 1)];
    clear_table();
    source.codec.encode_all(codes);
    low = high = codes[0];
#pragma unroll
    for (const Code code : codes) {
      low = smaller(low, code);
      high = larger(high, code);
    }
    const auto least = [](Code a, Code b) { return smaller(a, b); };
    const auto greatest = [](Code a, Code b) { return larger(a, b); };
    low = warp_combine(low, least);
    high = warp_combine(high, greatest);
    if (lane() == 0) {
      warp_lows[warp()] = low;
      warp_highs[warp()] = high;
    }
    __syncthreads();
    constexpr u32 warps = Threads / warp_lanes;
    low = warp_combine(warp_lows[lane() % warps], least, warps);
    high = warp_combine(warp_highs[lane() % warps], greatest, warps);
  }

  /// Replaces each word with `rewrite(word, total weight of the words before it)`, and returns the
  /// weight of all. The caller's next barrier makes the new words visible.
  template <class Weigh, class Rewrite>
  __device__ u32 scan_table(Weigh weigh, Rewrite rewrite) const {
    // An odd number of 8-byte words per thread, so the banks do not conflict.
    uint2* mine = reinterpret_cast<uint2*>(table()) + threadIdx.x * (items / 2);
    u32 weight = 0;
#pragma unroll
    for (u32 i = 0; i < items / 2; ++i) weight += weigh(mine[i].x) + weigh(mine[i].y);
    const prefix<u32> weights = block_prefix_sum<Threads>(weight);
    u32 before = weights.before;
#pragma unroll
    for (u32 i = 0; i < items / 2; ++i) {
      const uint2 words = mine[i];
      mine[i] = {rewrite(words.x, before), rewrite(words.y, before + weigh(words.x))};
      before += weigh(words.x) + weigh(words.y);
    }
    return weights.total;
  }

  enum class placement : u8 { distinct, with_repeats, too_uneven };

  /// A counting sort into as many equal bins as there are slots, after which each key ranks itself
  /// among the few in its bin. Writes each item's sorted place. If the bins are too uneven it stops
  /// with the keys in shared memory, in no useful order. Ends with a barrier.
  __device__ placement place(u32 (&places)[items]) const {
    const equal_parts<Code> bins(low, high, slots);
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (holds(i)) atomicAdd(&table()[bins.inside(codes[i])], 1);
    }
    __syncthreads();
    // From here a bin's word is its start in the high half and its end so far in the low half.
    bool crowded = false;
    scan_table([](u32 count) { return count; },
               [&](u32 count, u32 start) {
                 crowded |= count > crowded_bin;
                 return start << 16 | start;
               });
    crowded = __syncthreads_or(crowded) != 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (!holds(i)) continue;
      places[i] = atomicAdd(&table()[bins.inside(codes[i])], 1) & 0xFFFFU;
      keys()[places[i]] = codes[i];
    }
    __syncthreads();
    if (crowded && flag_mixed_bins(bins) > most_comparisons * size) return placement::too_uneven;

    bool repeats = crowded;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u32 word = holds(i) ? table()[bins.inside(codes[i])] : 0;
      const u32 start = word >> 16 & 0x7FFFU;
      const u32 end = word & 0xFFFFU;
      if (crowded ? word < mixed_flag : end - start < 2) continue;
      // Equal keys keep the order of their slots.
      u32 place = start;
#pragma unroll 1
      for (u32 slot = start; slot < end; ++slot) {
        const Code other = keys()[slot];
        const bool earlier_twin = other == codes[i] && slot < places[i];
        place += other < codes[i] || earlier_twin ? 1 : 0;
        repeats |= earlier_twin;
      }
      places[i] = place;
    }
    return __syncthreads_or(repeats) != 0 ? placement::with_repeats : placement::distinct;
  }

  /// Flags the bins that hold more than one key, and returns the comparisons that they will take.
  __device__ u32 flag_mixed_bins(equal_parts<Code> bins) const {
    u32 strangers = 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (holds(i) && keys()[table()[bins.inside(codes[i])] >> 16] != codes[i]) strangers |= 1U << i;
    }
    if (__syncthreads_or(strangers != 0) == 0) return 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if ((strangers >> i & 1U) != 0) atomicOr(&table()[bins.inside(codes[i])], mixed_flag);
    }
    __syncthreads();
    u32 comparisons = 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u32 word = table()[i * Threads + threadIdx.x];
      const u32 rows = (word & 0xFFFFU) - (word >> 16 & 0x7FFFU);
      if (word >= mixed_flag) comparisons += rows * rows;
    }
    return block_prefix_sum<Threads>(comparisons).total;
  }

  /// Ends with a barrier.
  __device__ void store_at(const u32 (&places)[items]) const {
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (holds(i)) keys()[places[i]] = codes[i];
    }
    __syncthreads();
  }

  /// Sorts the keys that are in shared memory, whatever they are. Ends with a barrier.
  __device__ void merge_sort() const {
    if (size <= Threads * (items / 2)) {
      merge_sort_leaf<Threads, items / 2, Code>(size);
    } else {
      merge_sort_leaf<Threads, items, Code>(size);
    }
  }

  u32 size;
  Code low;
  Code high;
  /// Item i is row i * Threads + threadIdx.x.
  Code codes[items];
};

}  // namespace kvtool::detail::gpu
