// Counts the codes below each of those in one block's shared memory, however they are clustered.
//
// A random sample cuts them into buckets of about 16 rows. A bucket has one cell for the copies
// of its splitter and 31 of equal width below that. Rows go to their cells, and each then counts
// the smaller ones beside it. Even codes leave one or two in a cell. Codes that defeat the
// interpolation leave at worst a bucket, so the cost is bounded whatever they are.
#pragma once

#include "cuda/block/items.cuh"
#include "cuda/block/sampler.cuh"
#include "cuda/block/search_tree.cuh"

namespace kvtool::detail::gpu {

/// 1 if the code at `index` goes before the one at `own_index`, and otherwise 0. It is the borrow
/// of one long subtraction. Comparing 128-bit integers instead takes ten instructions.
template <class Code>
__device__ u32 precedes(Code code, u32 index, Code own, u32 own_index) {
  u32 borrow = 0;
  if constexpr (sizeof(Code) == sizeof(u32)) {
    asm("{ .reg .u32 low; sub.cc.u32 low, %1, %2; subc.cc.u32 low, %3, %4; subc.u32 %0, 0, 0; }"
        : "=r"(borrow)
        : "r"(index), "r"(own_index), "r"(code), "r"(own));
  } else {
    asm("{ .reg .u32 low; sub.cc.u32 low, %1, %2; subc.cc.u32 low, %3, %4;"
        "subc.cc.u32 low, %5, %6; subc.u32 %0, 0, 0; }"
        : "=r"(borrow)
        : "r"(index), "r"(own_index), "r"(static_cast<u32>(code)), "r"(static_cast<u32>(own)),
          "r"(static_cast<u32>(code >> 32)), "r"(static_cast<u32>(own >> 32)));
  }
  return 0 - borrow;
}

template <class Code, u32 Threads>
class sample_sort {
  static constexpr u32 lanes_per_sample = 2;
  static constexpr u32 buckets = Threads / lanes_per_sample;
  static constexpr u32 depth = Threads == 512 ? 8 : 7;
  static_assert(1U << depth == buckets);
  static constexpr u32 bucket_cells = 32;
  /// Marks a cell that can hold only one code.
  static constexpr u32 settled = 0x8000;
  static constexpr u32 quad = 4;

  struct alignas(16) code_quad {
    Code codes[quad];
  };

 public:
  static constexpr u32 slots = Threads * tile_items;
  static_assert(buckets * bucket_cells == slots);

  struct alignas(16) storage {
    /// Each cell's size, then its first slot.
    u16 cells[slots];
    search_tree<Code, buckets> tree;
    Code splitters[buckets];
    float scales[buckets];
  };

  /// `tags` has room for each slot: for the sample, then for the slot's cell, then for its rank.
  /// `places` is a register for each of a thread's items.
  __device__ sample_sort(storage& shared, Code* codes, u16* tags, u32 (&places)[tile_items])
      : shared_(shared), codes_(codes), tags_(tags), places_(places) {}

  /// Moves the codes, which a barrier has made visible. It leaves in each row's place its code's
  /// slot, above the number of smaller codes. The storage is free after it, and `tags` after the
  /// next barrier. The last batch is filled with the greatest code of the range.
  __device__ void rank(u32 size, code_range<Code> range) const {
    const u32 filled = divide_up(size, batch_rows) * batch_rows;
    if (size + threadIdx.x < filled) codes_[size + threadIdx.x] = range.high;
    choose_splitters(size, range.low, range.high);
    count_cells(filled);
    move_to_cells(filled);
    rank_within_cells(filled);
    for_items<Threads>(
        size, [&](u32 item) { places_[item] = places_[item] << 16 | tags_[places_[item]]; });
  }

 private:
  [[nodiscard]] __device__ uint4* own_cells() const {
    return reinterpret_cast<uint4*>(shared_.cells) + 2 * threadIdx.x;
  }

  /// The sample is sorted in lists of 32 by counting, and those are merged by searching.
  __device__ void choose_splitters(u32 size, Code low, Code high) const {
    constexpr u32 list_size = 32;
    Code* sample = reinterpret_cast<Code*>(tags_);
    Code* lists = sample + buckets;
    if (threadIdx.x < buckets) {
      sample[threadIdx.x] =
          threadIdx.x + 1 < buckets ? codes_[sampler(buckets - 1, size, size)[threadIdx.x]] : high;
    }
    own_cells()[0] = own_cells()[1] = {0, 0, 0, 0};
    __syncthreads();
    const u32 mine = threadIdx.x / lanes_per_sample;
    const u32 own_list = mine / list_size * list_size;
    const Code code = sample[mine];
    u32 rank = 0;
#pragma unroll
    for (u32 step = 0; step < list_size; step += lanes_per_sample) {
      const u32 other = own_list + step + threadIdx.x % lanes_per_sample;
      rank += precedes(sample[other], other, code, mine);
    }
    const u32 in_list = rank + __shfl_xor_sync(all_lanes, rank, 1);
    if (threadIdx.x % lanes_per_sample == 0) lists[own_list + in_list] = code;
    __syncthreads();
#pragma unroll
    for (u32 turn = 0; turn < buckets; turn += lanes_per_sample * list_size) {
      const u32 list = turn + threadIdx.x % lanes_per_sample * list_size;
      u32 end = list;
#pragma unroll
      for (u32 step = list_size / 2; step != 0; step /= 2)
        end += precedes(lists[end + step - 1], list, code, own_list) * step;
      end += precedes(lists[end], list, code, own_list);
      if (list != own_list) rank += end - list;
    }
    rank += __shfl_xor_sync(all_lanes, rank, 1);
    if (threadIdx.x % lanes_per_sample == 0) {
      shared_.tree.set(rank, depth, code);
      shared_.splitters[rank] = code;
    }
    __syncthreads();
    if (threadIdx.x < buckets) {
      const Code* splitters = shared_.splitters;
      const Code width =
          splitters[threadIdx.x] - (threadIdx.x == 0 ? low : splitters[threadIdx.x - 1]);
      shared_.scales[threadIdx.x] =
          width < bucket_cells ? 1.0F : __fdividef(bucket_cells - 1, static_cast<float>(width));
    }
    __syncthreads();
  }

  /// Rounding never reverses the order of two codes, so neither do their cells.
  [[nodiscard]] __device__ u32 tag_of(Code code, u32 bucket) const {
    const Code below = shared_.splitters[bucket] - code;
    const float scale = shared_.scales[bucket];
    const auto steps = static_cast<u32>(static_cast<float>(below - 1) * scale);
    const u32 from_top = below == 0 ? 0 : 1 + smaller(steps, bucket_cells - 2);
    return ((bucket + 1) * bucket_cells - 1 - from_top) | (below == 0 || scale == 1 ? settled : 0);
  }

  /// Leaves each row's tag in the high half of its place, and its turn in the cell in the low.
  __device__ void count_cells(u32 size) const {
    for_batches<Threads>(size, [&](u32 first) {
      Code mine[batch_items];
      u32 tags[batch_items];
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i) mine[i] = item_of<Threads>(codes_, first + i);
      shared_.tree.template find<batch_items>(mine, depth, tags);
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i) tags[i] = tag_of(mine[i], tags[i]);
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i)
        places_[first + i] = tags[i] << 16 | add_to_short(shared_.cells, tags[i] % settled, 1);
    });
    __syncthreads();
  }

  /// Leaves each row's slot in its place.
  __device__ void move_to_cells(u32 size) const {
    scan_shorts<Threads>(own_cells(), true);
    Code mine[tile_items] = {};
    for_items<Threads>(size, [&](u32 item) { mine[item] = item_of<Threads>(codes_, item); });
    __syncthreads();
    for_items<Threads>(
        size, [&](u32 item) -> u32 { return shared_.cells[(places_[item] >> 16) % settled]; },
        [&](u32 item, u32 start) {
          const u32 slot = start + (places_[item] & 0xFFFFU);
          codes_[slot] = mine[item];
          tags_[slot] = static_cast<u16>(places_[item] >> 16);
          places_[item] = slot;
        });
    __syncthreads();
  }

  /// Neighbouring threads share cells, so their reads are broadcast and their loops end together.
  /// They read whole quads, since the codes of other cells count as they should.
  __device__ void rank_within_cells(u32 size) const {
    for (u32 slot = threadIdx.x; slot < size; slot += Threads) {
      const u32 tag = tags_[slot];
      u32 rank = shared_.cells[tag % settled];
      if (tag < settled) {
        const Code code = codes_[slot];
        const u32 end = shared_.cells[tag + 1];
        rank = rank / quad * quad;
#pragma unroll 1
        for (u32 first = rank; first < end; first += quad) {
          const code_quad others = *reinterpret_cast<const code_quad*>(codes_ + first);
#pragma unroll
          for (const Code other : others.codes) {
            if (other < code) ++rank;
          }
        }
      }
      tags_[slot] = static_cast<u16>(rank);
    }
    __syncthreads();
  }

  storage& shared_;
  Code* codes_;
  u16* tags_;
  u32 (&places_)[tile_items];
};

}  // namespace kvtool::detail::gpu
