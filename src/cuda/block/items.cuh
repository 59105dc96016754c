// How a block's threads share the rows of a tile, and how blocks share tiles.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// A thread's items come in batches, whose reads are in flight together. A warp's batch is
/// consecutive rows, so a tile that is not full leaves whole warps idle and wastes little.
inline constexpr u32 batch_items = 4;
inline constexpr u32 batch_rows = batch_items * warp_lanes;

__device__ inline u32 first_row_of_thread() { return warp() * batch_rows + lane(); }

/// An item's row, counted from its thread's first.
template <u32 Threads>
__device__ constexpr u32 item_offset(u32 item) {
  return item / batch_items * batch_items * Threads + item % batch_items * warp_lanes;
}

template <u32 Threads>
__device__ u32 row_of_item(u32 item) {
  return first_row_of_thread() + item_offset<Threads>(item);
}

template <u32 Threads>
__device__ u32 item_of_row(u32 row) {
  return row / (batch_items * Threads) * batch_items + row / warp_lanes % batch_items;
}

/// Whether an item's row is below `size`. In this form no row's number need stay in a register.
template <u32 Threads>
__device__ bool has_item(u32 item, u32 size) {
  return static_cast<int>(item_offset<Threads>(item)) <
         static_cast<int>(size - first_row_of_thread());
}

__device__ inline bool warp_has_rows(u32 size) { return warp() * batch_rows < size; }

/// Calls `work(first item)` for each batch of a thread's items in which its warp has a row. The
/// loop is unrolled, so that items can be in registers.
template <u32 Threads, class Work>
__device__ void for_batches(u32 size, Work work) {
#pragma unroll
  for (u32 first = 0; first < tile_items; first += batch_items) {
    if (!has_item<Threads>(first, size + lane())) break;
    work(first);
  }
}

/// Calls `work(item)` for whole batches, and so also for some rows past `size`.
template <u32 Threads, class Work>
__device__ void for_items(u32 size, Work work) {
  for_batches<Threads>(size, [&](u32 first) {
#pragma unroll
    for (u32 item = first; item < first + batch_items; ++item) work(item);
  });
}

/// The same with `write(item, read(item))`. A batch's reads come first, since the compiler may not
/// move one above a write.
template <u32 Threads, class Read, class Write>
__device__ void for_items(u32 size, Read read, Write write) {
  for_batches<Threads>(size, [&](u32 first) {
    decltype(read(0)) results[batch_items];
#pragma unroll
    for (u32 i = 0; i < batch_items; ++i) results[i] = read(first + i);
#pragma unroll
    for (u32 i = 0; i < batch_items; ++i) write(first + i, results[i]);
  });
}

/// An item's element of a column that starts with the tile.
template <u32 Threads, class T>
__device__ T& item_of(T* column, u32 item) {
  return (column + first_row_of_thread())[item_offset<Threads>(item)];
}

/// Starts a copy from device to shared memory. `finish_fetches` must follow.
template <class T>
__device__ void fetch(T* shared, const T* global) {
  __pipeline_memcpy_async(shared, global, sizeof(T));
}

/// The same for elements of 4 or 8 bytes.
__device__ inline void fetch_bits(std::byte* shared, u32 to, const std::byte* global, u64 from,
                                  u32 width) {
  if (width == sizeof(u32)) {
    fetch(reinterpret_cast<u32*>(shared) + to, reinterpret_cast<const u32*>(global) + from);
  } else {
    fetch(reinterpret_cast<u64*>(shared) + to, reinterpret_cast<const u64*>(global) + from);
  }
}

/// Ends with a barrier.
__device__ inline void finish_fetches() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// Replaces each of this thread's words with `rewrite(word, the weight of all words before it)`.
/// Returns the weight of all that are `used`. Ends with a barrier.
template <u32 Threads, u32 Quads, class Weigh, class Rewrite>
__device__ u32 scan_words(uint4* own, bool used, Weigh weigh, Rewrite rewrite) {
  uint4 words[Quads] = {};
  u32 weight = 0;
  if (used) {
#pragma unroll
    for (u32 i = 0; i < Quads; ++i) {
      words[i] = own[i];
      weight += weigh(words[i].x) + weigh(words[i].y) + weigh(words[i].z) + weigh(words[i].w);
    }
  }
  prefix<u32> sums = block_prefix_sum<Threads>(weight);
  const auto advance = [&](u32 word) {
    const u32 before = sums.before;
    sums.before += weigh(word);
    return rewrite(word, before);
  };
  if (used) {
#pragma unroll
    for (u32 i = 0; i < Quads; ++i)
      own[i] = {advance(words[i].x), advance(words[i].y), advance(words[i].z), advance(words[i].w)};
  }
  __syncthreads();
  return sums.total;
}

/// Turns sixteen counters for each thread into the sums of those before them.
template <u32 Threads>
__device__ void scan_shorts(uint4* own, bool used) {
  scan_words<Threads, 2>(
      own, used, [](u32 pair) { return (pair >> 16) + (pair & 0xFFFFU); },
      [](u32 pair, u32 before) { return before * 0x10001U + (pair << 16); });
}

/// An atomic on a counter of 16 bits, which must not overflow. Returns what it held.
__device__ inline u32 add_to_short(u16* counters, u32 counter, u32 amount) {
  const u32 half = counter % 2 * 16;
  return atomicAdd(reinterpret_cast<u32*>(counters) + counter / 2, amount << half) >> half &
         0xFFFFU;
}

template <class Code>
struct code_range {
  Code low;
  Code high;
};

/// The range of all the threads' ranges. A barrier must come between two calls.
template <u32 Threads, class Code>
__device__ code_range<Code> block_range(code_range<Code> own) {
  constexpr u32 warps = Threads / warp_lanes;
  __shared__ code_range<Code> of_warps[warps];
  own = {warp_min(own.low), warp_max(own.high)};
  if (lane() == 0) of_warps[warp()] = own;
  __syncthreads();
  own = of_warps[lane() % warps];
  return {warp_min(own.low), warp_max(own.high)};
}

/// The blocks of a grid that may be smaller than the work call `work(tile)` for each tile, in about
/// their order. `tickets` starts as zero. `work` must contain a barrier.
template <class Work>
__device__ void for_tiles(u32 tiles, u64* tickets, Work work) {
  __shared__ u32 next;
  for (u32 tile = blockIdx.x; tile < tiles; tile = next) {
    // The next ticket is on its way during the work.
    const u64 ticket = threadIdx.x == 0 && tiles > gridDim.x ? atomic_add(tickets, 1) : 0;
    work(tile);
    if (threadIdx.x == 0) next = gridDim.x + static_cast<u32>(ticket);
    __syncthreads();
  }
}

}  // namespace kvtool::detail::gpu
