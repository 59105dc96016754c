// The partition pass that follows an exact count. It is not stable: a key's place within its bucket
// comes from an atomic. Per tile: load, rank within the tile, reserve room in each bucket, reorder
// in shared memory, and write each bucket's keys as one contiguous piece.
#pragma once

#include "cuda/block/segments.cuh"
#include "cuda/counters/classifiers.cuh"
#include "cuda/plan/limits.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct move_codes {
  __device__ void put(u64 row, Code code) const { codes[row] = code; }

  Code* codes;
};

/// Writes only the bits of a key's place in a window that its bucket does not tell.
template <class Code>
struct move_remainders {
  __device__ void put(u64 row, Code code) const {
    remainders[row] = static_cast<u16>(window.place(code) & ((1U << window.dropped_bits) - 1));
  }

  window_bins<Code> window;
  u16* remainders;
};

/// Each stage has a version for full tiles, which has no branch between a thread's rows. It also
/// does all its reads of shared memory before its writes, since the compiler may not reorder them.
template <class Code, class Classifier, class Mover, u32 Threads>
struct scatter_tile {
  static constexpr u32 items = tile_items;
  static constexpr u32 rows = items * Threads;
  static constexpr u32 buckets_per_thread = most_buckets / Threads;

  struct alignas(16) storage {
    /// A staged row goes to its bucket's target plus its slot.
    u64 targets[most_buckets];
    Code codes[rows];
    u32 sizes[most_buckets];
    u16 starts[most_buckets];
  };

  __device__ static storage& shared() { return *reinterpret_cast<storage*>(dynamic_shared()); }
  __device__ static u32 row_of(u32 item) { return item * Threads + threadIdx.x; }

  __device__ void load(const Code* keys, u32 size) {
    if (size == rows) {
#pragma unroll
      for (u32 i = 0; i < items; ++i) codes[i] = keys[row_of(i)];
    } else {
#pragma unroll
      for (u32 i = 0; i < items; ++i) codes[i] = row_of(i) < size ? keys[row_of(i)] : 0;
    }
  }

  /// Returns whether every row of this warp has a bucket.
  __device__ bool rank(const Classifier& bucket_of, u32 size) {
#pragma unroll
    for (u32 i = 0; i < items; ++i) places[i] = bucket_of(codes[i]);
    bool all_placed = size == rows;
    if (!all_placed) {
#pragma unroll
      for (u32 i = 0; i < items; ++i) places[i] = row_of(i) < size ? places[i] : no_bin;
    } else if constexpr (Classifier::can_miss) {
      u32 any = 0;
      for (const u32 place : places) any |= place;
      all_placed = __all_sync(all_lanes, any != no_bin) != 0;
    }
    if (lanes_like_first(places[0]) <= warp_lanes / 4 && all_placed) {
#pragma unroll
      for (u32& place : places) place = place << 16 | atomicAdd(&shared().sizes[place], 1);
    } else {
#pragma unroll
      for (u32& place : places) {
        const u32 rank = take_turn_together(shared().sizes, place, place != no_bin);
        if (place != no_bin) place = place << 16 | rank;
      }
    }
    return all_placed;
  }

  /// Lays the buckets out in the tile and claims their rows in the output. Returns the rows in all.
  __device__ u32 reserve(u64* cursors, u32 buckets) {
    u32 sizes[buckets_per_thread];
    u32 sum = 0;
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      sizes[i] = row_of(i) < buckets ? shared().sizes[row_of(i)] : 0;
      claimed[i] = sizes[i] != 0 ? atomic_add(cursors + row_of(i), sizes[i]) : 0;
      sum += sizes[i];
    }
    prefix<u32> layout = block_prefix_sum<Threads>(sum);
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      if (row_of(i) >= buckets) continue;
      shared().starts[row_of(i)] = static_cast<u16>(layout.before);
      shared().sizes[row_of(i)] = 0;
      layout.before += sizes[i];
    }
    return layout.total;
  }

  __device__ void set_targets(u32 buckets) const {
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      if (row_of(i) < buckets)
        shared().targets[row_of(i)] = claimed[i] - shared().starts[row_of(i)];
    }
  }

  template <bool Full>
  __device__ void stage() {
    const auto placed = [&](u32 i) { return Full || places[i] != no_bin; };

#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (placed(i)) places[i] += shared().starts[places[i] >> 16];
    }
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (!placed(i)) continue;
      shared().codes[places[i] & 0xFFFFU] = codes[i];
    }
  }

  __device__ static void write(const Classifier& bucket_of, const Mover& out, u32 size) {
    const auto write_slot = [&](u32 slot) {
      const Code code = shared().codes[slot];
      out.put(slot + shared().targets[bucket_of(code)], code);
    };
    if (size == rows) {
#pragma unroll
      for (u32 i = 0; i < items; ++i) write_slot(row_of(i));
    } else {
#pragma unroll 2
      for (u32 slot = threadIdx.x; slot < size; slot += Threads) write_slot(slot);
    }
  }

  Code codes[items];
  /// Bucket in the high half. In the low half, the rank within the bucket and then the slot.
  u32 places[items];
  u64 claimed[buckets_per_thread];
};

template <class Code, class Classifier, class Mover, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void scatter_kernel(key_span<Code> keys,
                                                                          segment_list segments,
                                                                          Classifier classifier,
                                                                          u32 buckets, u64* cursors,
                                                                          Mover out) {
  follow_previous_kernel();
  using tile_type = scatter_tile<Code, Classifier, Mover, Threads>;
  for (u32 bucket = threadIdx.x; bucket < buckets; bucket += Threads)
    tile_type::shared().sizes[bucket] = 0;

  const auto scatter_piece = [&](u32 segment, u64 first, u64 last) {
    // A short first tile brings the rest to a cache-line boundary.
    auto size = static_cast<u32>(smaller<u64>(last - first, tile_type::rows - first % warp_lanes));
    tile_type tile;
    tile.load(keys.data + first, size);
    __syncthreads();
    while (size != 0) {
      keys.codec.encode_all(tile.codes);
      const bool all_placed = tile.rank(classifier, size);
      __syncthreads();
      const u32 staged = tile.reserve(cursors + u64{segment} * buckets, buckets);
      __syncthreads();
      if (all_placed) {
        tile.template stage<true>();
      } else {
        tile.template stage<false>();
      }
      tile.set_targets(buckets);
      // The next tile's rows arrive while this one is written.
      first += size;
      size = static_cast<u32>(smaller<u64>(last - first, tile_type::rows));
      tile.load(keys.data + first, size);
      __syncthreads();
      tile_type::write(classifier, out, staged);
    }
  };
  for_each_piece(segments, keys.size, {gridDim.x, tile_type::rows}, blockIdx.x, scatter_piece);
}

/// Moves the keys of bucket b of segment s to the rows from cursors[s * buckets + b] on, and
/// advances that cursor. Keys without a bucket are dropped.
template <class Code, class Classifier, class Mover>
void scatter(context& ctx, key_span<Code> keys, segment_list segments, Classifier classifier,
             u32 buckets, u64* cursors, Mover out) {
  with_block_threads(ctx, [&](auto threads) {
    using tile = scatter_tile<Code, Classifier, Mover, threads.value>;
    // Blocks that run at the same time should be on neighbouring tiles, so that they append to the
    // same few buckets and their writes share DRAM pages.
    const std::size_t block_tiles = sizeof(Code) == 4 && segments.size > 1 ? 3 : 1;
    const std::size_t shared = sizeof(typename tile::storage);
    const std::size_t blocks = divide_up(keys.size, block_tiles * tile::rows);
    ctx.launch(scatter_kernel<Code, Classifier, Mover, threads.value>,
               {blocks, threads.value, shared}, keys, segments, classifier, buckets, cursors, out);
  });
}

}  // namespace kvtool::detail::gpu
