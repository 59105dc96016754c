// Sorts codes of any distribution in one block's shared memory.
//
// A random sample cuts them into buckets of about 16 rows. A bucket has one cell for the copies
// of its splitter and 31 of equal width below that. Rows go to their cells, and each then counts
// the smaller ones beside it. Even codes leave one or two in a cell. Codes that defeat the
// interpolation leave at worst a bucket, so the cost is bounded whatever they are.
#pragma once

#include "cuda/block/search_tree.cuh"
#include "cuda/partition/tiles.cuh"

namespace kvtool::detail::gpu {

/// Rows of a sample: one from each equal stretch of the input, at a place that cannot be foreseen.
/// The places decide only how fast a result comes.
class sampler {
 public:
  __device__ sampler(u32 size, u64 rows, u32 seed) : step_(~0U / size), seed_(seed), rows_(rows) {}
  /// For a sample that no other thread needs to repeat.
  __device__ sampler(u32 size, u64 rows) : sampler(size, rows, 0) {
    asm volatile("mov.u32 %0, %%clock;" : "=r"(seed_));
  }

  __device__ u64 operator[](u32 index) const {
    u32 jitter = (index + seed_) * 0x9E3779B1U;
    jitter = (jitter ^ jitter >> 15) * 0x85EBCA77U;
    return __umul64hi((u64{index} << 32 | jitter) * step_, rows_);
  }

 private:
  u32 step_;
  u32 seed_;
  u64 rows_;
};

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

/// Calls `work(first item)` for each batch of a thread's items in which its warp has a row. Item i
/// is row i * Threads + threadIdx.x. The loop is unrolled, so that items can be in registers.
template <u32 Threads, u32 Batch, class Work>
__device__ void for_batches(u32 size, Work work) {
#pragma unroll
  for (u32 first = 0; first < tile_items; first += Batch) {
    if (first * Threads + warp() * warp_lanes < size) work(first);
  }
}

/// Calls `work(item, row)` for each of a thread's rows.
template <u32 Threads, class Work>
__device__ void for_items(u32 size, Work work) {
  for_batches<Threads, 4>(size, [&](u32 first) {
#pragma unroll
    for (u32 item = first; item < first + 4; ++item) {
      if (item * Threads + threadIdx.x < size) work(item, item * Threads + threadIdx.x);
    }
  });
}

template <class Code, u32 Threads>
class block_sort {
  static constexpr u32 lanes_per_sample = 2;
  static constexpr u32 buckets = Threads / lanes_per_sample;
  static constexpr u32 depth = Threads == 512 ? 8 : 7;
  static_assert(1U << depth == buckets);
  static constexpr u32 bucket_cells = 32;
  /// Marks a cell that can hold only one code.
  static constexpr u32 settled = 0x8000;
  static constexpr u32 batch = 4;
  static constexpr u32 quad = 4;

  struct alignas(16) code_quad {
    Code codes[quad];
  };

 public:
  static constexpr u32 slots = Threads * tile_items;
  static_assert(buckets * bucket_cells == slots);

  struct alignas(16) storage {
    /// The codes. There is room for 64 bits a slot, which callers also use for payloads.
    u64 words[slots];
    /// Each cell's size, then its first slot. In the end, the slot at each sorted position.
    u16 cells[slots];
    /// The sample, then each slot's cell, then its sorted position. In the end it is free.
    u16 tags[slots];
    search_tree<Code, buckets> tree;
    float scales[buckets];
  };

  __device__ explicit block_sort(storage& shared) : shared_(shared) {}

  [[nodiscard]] __device__ Code* codes() const { return reinterpret_cast<Code*>(shared_.words); }

  /// Sorts 1 to `slots` codes, which lie in [low, high] and which a barrier has made visible. With
  /// `track`, it also finds the `position` of each row. Ends with a barrier.
  __device__ void sort(u32 size, Code low, Code high, bool track = false) {
    choose_splitters(size, low, high);
    count_cells(size);
    move_to_cells(size);
    rank_within_cells(size);
    if (track) {
      for_items<Threads>(size, [&](u32 item, u32) {
        const u32 slot = places_[item];
        places_[item] = shared_.tags[slot];
        shared_.cells[places_[item]] = static_cast<u16>(slot);
      });
    } else {
      for (u32 slot = threadIdx.x; slot < size; slot += Threads)
        shared_.cells[shared_.tags[slot]] = static_cast<u16>(slot);
    }
    __syncthreads();
  }

  /// The code at a position of the sorted order.
  __device__ Code operator[](u32 position) const { return codes()[shared_.cells[position]]; }
  /// Where one of this thread's rows came to stand.
  [[nodiscard]] __device__ u32 position(u32 item) const { return places_[item]; }

 private:
  [[nodiscard]] __device__ uint4* own_cells() const {
    return reinterpret_cast<uint4*>(shared_.cells) + 2 * threadIdx.x;
  }

  /// The sample is sorted in lists of 32 by counting, and those are merged by searching.
  __device__ void choose_splitters(u32 size, Code low, Code high) const {
    constexpr u32 list_size = 32;
    Code* sample = reinterpret_cast<Code*>(shared_.tags);
    Code* lists = sample + buckets;
    if (threadIdx.x < buckets) {
      sample[threadIdx.x] =
          threadIdx.x + 1 < buckets ? codes()[sampler(buckets - 1, size)[threadIdx.x]] : high;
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
    if (threadIdx.x % lanes_per_sample == 0) shared_.tree.set(rank, depth, code);
    __syncthreads();
    if (threadIdx.x < buckets) {
      const Code* splitters = shared_.tree.splitters;
      const Code width =
          splitters[threadIdx.x] - (threadIdx.x == 0 ? low : splitters[threadIdx.x - 1]);
      shared_.scales[threadIdx.x] =
          width < bucket_cells ? 1.0F : __fdividef(bucket_cells - 1, static_cast<float>(width));
    }
    __syncthreads();
  }

  /// Rounding never reverses the order of two codes, so neither do their cells.
  [[nodiscard]] __device__ u32 tag_of(Code code, u32 bucket) const {
    const Code below = shared_.tree.splitters[bucket] - code;
    const float scale = shared_.scales[bucket];
    const auto steps = static_cast<u32>(static_cast<float>(below - 1) * scale);
    const u32 from_top = below == 0 ? 0 : 1 + smaller(steps, bucket_cells - 2);
    return ((bucket + 1) * bucket_cells - 1 - from_top) | (below == 0 || scale == 1 ? settled : 0);
  }

  /// Leaves each row's tag in the high half of its place, and its turn in the cell in the low.
  __device__ void count_cells(u32 size) {
    for_batches<Threads, batch>(size, [&](u32 first) {
      Code mine[batch];
      u32 tags[batch];
#pragma unroll
      for (u32 i = 0; i < batch; ++i)
        mine[i] = codes()[smaller((first + i) * Threads + threadIdx.x, size - 1)];
      shared_.tree.find(mine, depth, tags);
#pragma unroll
      for (u32 i = 0; i < batch; ++i) tags[i] = tag_of(mine[i], tags[i]);
#pragma unroll
      for (u32 i = 0; i < batch; ++i) {
        if ((first + i) * Threads + threadIdx.x >= size) continue;
        const u32 half = tags[i] % 2 * 16;
        const u32 pair =
            atomicAdd(reinterpret_cast<u32*>(shared_.cells) + tags[i] % settled / 2, 1U << half);
        places_[first + i] = tags[i] << 16 | (pair >> half & 0xFFFFU);
      }
    });
    __syncthreads();
  }

  __device__ void move_to_cells(u32 size) {
    {
      uint4 quads[2] = {own_cells()[0], own_cells()[1]};
      const auto sum = [](uint4 quad) { return quad.x + quad.y + quad.z + quad.w; };
      const u32 halves = sum(quads[0]) + sum(quads[1]);
      u32 before = block_prefix_sum<Threads>((halves >> 16) + (halves & 0xFFFFU)).before;
      const auto to_starts = [&](u32& pair) {
        const u32 both = (pair >> 16) + (pair & 0xFFFFU);
        pair = before * 0x10001U + (pair << 16);
        before += both;
      };
#pragma unroll
      for (u32 i = 0; i < 2; ++i) {
        to_starts(quads[i].x);
        to_starts(quads[i].y);
        to_starts(quads[i].z);
        to_starts(quads[i].w);
        own_cells()[i] = quads[i];
      }
    }
    Code mine[tile_items];
    for_items<Threads>(size, [&](u32 item, u32 row) { mine[item] = codes()[row]; });
    __syncthreads();
    for_items<Threads>(size, [&](u32 item, u32) {
      const u32 tag = places_[item] >> 16;
      const u32 slot = shared_.cells[tag % settled] + (places_[item] & 0xFFFFU);
      codes()[slot] = mine[item];
      shared_.tags[slot] = static_cast<u16>(tag);
      places_[item] = slot;
    });
    if (const u32 spare = size + threadIdx.x; spare < divide_up(size, quad) * quad)
      codes()[spare] = static_cast<Code>(~Code{0});
    __syncthreads();
  }

  /// Neighbouring threads share cells, so their reads are broadcast and their loops end together.
  /// They read whole quads, since the codes of other cells count as they should.
  __device__ void rank_within_cells(u32 size) const {
    for (u32 slot = threadIdx.x; slot < size; slot += Threads) {
      const u32 tag = shared_.tags[slot];
      u32 position = slot;
      if (tag < settled) {
        const Code code = codes()[slot];
        const u32 end = shared_.cells[tag + 1];
        position = shared_.cells[tag] / quad * quad;
#pragma unroll 1
        for (u32 first = position; first < end; first += quad) {
          const code_quad others = *reinterpret_cast<const code_quad*>(codes() + first);
          const u32 earlier = slot - smaller(first, slot);
#pragma unroll
          for (u32 i = 0; i < quad; ++i) position += precedes(others.codes[i], i, code, earlier);
        }
      }
      shared_.tags[slot] = static_cast<u16>(position);
    }
    __syncthreads();
  }

  storage& shared_;
  u32 places_[tile_items];
};

}  // namespace kvtool::detail::gpu
