// The one partition pass. It is not stable: a key's place within its bucket comes from an atomic.
// Per tile: load, rank within the tile, reserve room in each bucket, reorder in shared memory, and
// write each bucket's keys as one contiguous piece.
#pragma once

#include "cuda/classifiers.cuh"
#include "cuda/limits.cuh"
#include "cuda/segments.cuh"

namespace kvtool::detail::gpu {

struct no_value {};

template <class Value>
inline constexpr std::size_t value_bytes = std::is_same_v<Value, no_value> ? 0 : sizeof(Value);

/// Writes whole codes, and the values that travel with them.
template <class Code, class Value = no_value>
struct move_rows {
  using value_type = Value;
  __device__ void put(u64 row, Code code) const { codes[row] = code; }

  Code* codes;
  const Value* values_in = nullptr;
  Value* values = nullptr;
};

/// Writes only the bits of a key's place in a window that its bucket does not tell.
template <class Code>
struct move_remainders {
  using value_type = no_value;
  __device__ void put(u64 row, Code code) const {
    remainders[row] = static_cast<u16>(window.place(code) & ((1U << window.dropped_bits) - 1));
  }

  window_bins<Code> window;
  u16* remainders;
};

template <class Code, class Classifier, class Mover, u32 Threads>
struct scatter_tile {
  using value = typename Mover::value_type;
  static constexpr bool has_values = value_bytes<value> != 0;
  static constexpr std::size_t row_bytes =
      sizeof(Code) + value_bytes<value> + (Classifier::cheap ? 0 : sizeof(u16));
  /// Bounded by 64 registers a thread, and by two tiles to a multiprocessor.
  static constexpr u32 items = row_bytes <= 8 ? 16 : row_bytes <= 12 ? 12 : 8;
  static constexpr u32 rows = items * Threads;
  static constexpr u32 buckets_per_thread = most_buckets / Threads;

  static std::size_t shared_bytes(const Classifier& classifier, u32 buckets) {
    return classifier.shared_bytes() + rows * row_bytes + buckets * (sizeof(u64) + 2 * sizeof(u32));
  }

  __device__ scatter_tile(const Classifier& classifier, u32 bucket_count) : buckets(bucket_count) {
    shared_arrays shared;
    index = shared.take<std::byte>(classifier.shared_bytes());
    staged = shared.take<Code>(rows);
    staged_values = shared.take<value>(has_values ? rows : 0);
    staged_buckets = shared.take<u16>(Classifier::cheap ? 0 : rows);
    targets = shared.take<u64>(buckets);
    sizes = shared.take<u32>(buckets);
    starts = shared.take<u32>(buckets);
    for (u32 bucket = threadIdx.x; bucket < buckets; bucket += Threads) sizes[bucket] = 0;
  }

  __device__ void load(const Code* keys, u32 size) {
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u32 row = i * Threads + threadIdx.x;
      codes[i] = row < size ? keys[row] : 0;
    }
  }

  /// Atomics on one address take turns, so lanes that share the first lane's bucket go as one.
  __device__ u32 take_rank_together(u32 bucket) {
    const u32 leading = __shfl_sync(all_lanes, bucket, 0);
    const u32 group = __ballot_sync(all_lanes, bucket == leading);
    u32 rank = 0;
    if (bucket != no_bin && (lane() == 0 || bucket != leading)) {
      rank = atomicAdd(&sizes[bucket], lane() == 0 ? __popc(group) : 1);
    }
    const u32 group_rank = __shfl_sync(all_lanes, rank, 0) + __popc(group & lanes_below());
    return bucket == leading ? group_rank : rank;
  }

  template <class BucketOf>
  __device__ void rank(const BucketOf& bucket_of, u32 size) {
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      places[i] = i * Threads + threadIdx.x < size ? bucket_of(codes[i]) : no_bin;
    }
    const u32 leading = __shfl_sync(all_lanes, places[0], 0);
    if (__popc(__ballot_sync(all_lanes, places[0] == leading)) > warp_lanes / 4) {
#pragma unroll
      for (u32& place : places) {
        const u32 rank = take_rank_together(place);
        if (place != no_bin) place = place << 16 | rank;
      }
    } else {
#pragma unroll
      for (u32& place : places) {
        if (place != no_bin) place = place << 16 | atomicAdd(&sizes[place], 1);
      }
    }
  }

  /// Lays the buckets out in the tile and claims their rows in the output, then reorders the rows
  /// while those claims are in flight. Returns the rows staged.
  __device__ u32 reserve_and_stage(u64* cursors, const value* values, u32 size) {
    u32 mine[buckets_per_thread];
    u64 claimed[buckets_per_thread];
    u32 sum = 0;
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      const u32 bucket = i * Threads + threadIdx.x;
      mine[i] = bucket < buckets ? sizes[bucket] : 0;
      claimed[i] = mine[i] != 0 ? atomic_add(cursors + bucket, mine[i]) : 0;
      sum += mine[i];
    }
    const prefix<u32> layout = block_prefix_sum<Threads>(sum);
    u32 start = layout.before;
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      if (mine[i] != 0) starts[i * Threads + threadIdx.x] = start;
      start += mine[i];
    }
    __syncthreads();

    stage(values, size);
    start = layout.before;
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      if (mine[i] == 0) continue;
      targets[i * Threads + threadIdx.x] = claimed[i] - start;
      sizes[i * Threads + threadIdx.x] = 0;
      start += mine[i];
    }
    return layout.total;
  }

  __device__ void stage([[maybe_unused]] const value* values, [[maybe_unused]] u32 size) {
    [[maybe_unused]] value loaded[items];
    if constexpr (has_values) {
#pragma unroll
      for (u32 i = 0; i < items; ++i) {
        if (i * Threads + threadIdx.x < size) loaded[i] = values[i * Threads + threadIdx.x];
      }
    }
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (places[i] == no_bin) continue;
      const u32 slot = starts[places[i] >> 16] + (places[i] & 0xFFFFU);
      staged[slot] = codes[i];
      if constexpr (has_values) staged_values[slot] = loaded[i];
      if constexpr (!Classifier::cheap) staged_buckets[slot] = static_cast<u16>(places[i] >> 16);
    }
  }

  template <class BucketOf>
  __device__ void write(const BucketOf& bucket_of, const Mover& out, u32 size) const {
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u32 slot = i * Threads + threadIdx.x;
      if (slot >= size) break;
      const Code code = staged[slot];
      const u64 row = targets[Classifier::cheap ? bucket_of(code) : staged_buckets[slot]] + slot;
      out.put(row, code);
      if constexpr (has_values) out.values[row] = staged_values[slot];
    }
  }

  u32 buckets;
  std::byte* index;
  Code* staged;
  value* staged_values;
  u16* staged_buckets;
  /// A staged row goes to its bucket's target plus its slot.
  u64* targets;
  u32* sizes;
  u32* starts;
  Code codes[items];
  /// Bucket in the high half, rank within the bucket in the low half.
  u32 places[items];
};

template <class Code, class Classifier, class Mover, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void scatter_kernel(
    key_span<Code> keys, segment_list segments, Classifier classifier, u32 buckets, u64* cursors,
    Mover out) {
  using tile_type = scatter_tile<Code, Classifier, Mover, Threads>;
  tile_type tile(classifier, buckets);

  const auto scatter_piece = [&](u32 segment, u64 first, u64 last) {
    const auto bucket_of = classifier.bind(tile.index, segment);
    // A short first tile brings the rest to a cache-line boundary.
    auto size = static_cast<u32>(smaller<u64>(last - first, tile_type::rows - first % warp_lanes));
    tile.load(keys.data + first, size);
    __syncthreads();
    while (size != 0) {
      keys.codec.encode_all(tile.codes);
      tile.rank(bucket_of, size);
      __syncthreads();
      const typename tile_type::value* values = nullptr;
      if constexpr (tile_type::has_values) values = out.values_in + first;
      const u32 staged = tile.reserve_and_stage(cursors + u64{segment} * buckets, values, size);
      // The next tile's keys arrive while this one is written.
      first += size;
      size = static_cast<u32>(smaller<u64>(last - first, tile_type::rows));
      tile.load(keys.data + first, size);
      __syncthreads();
      tile.write(bucket_of, out, staged);
    }
  };
  for_each_piece(segments, keys.size, blockIdx.x, gridDim.x, tile_type::rows, scatter_piece);
}

/// Moves the keys of bucket b of segment s to the rows from cursors[s * buckets + b] on, and
/// advances that cursor. Keys without a bucket are dropped.
template <class Code, class Classifier, class Mover>
void scatter(context& ctx, key_span<Code> keys, segment_list segments, Classifier classifier,
             u32 buckets, u64* cursors, Mover out) {
  with_block_threads(ctx, [&](auto threads) {
    using tile = scatter_tile<Code, Classifier, Mover, threads.value>;
    // Several waves, so that a block with slow segments does not hold up the rest.
    constexpr std::size_t waves = 4;
    const std::size_t shared = tile::shared_bytes(classifier, buckets);
    const std::size_t blocks = smaller(waves * ctx.resident_blocks(2 * threads.value, shared),
                                       divide_up(keys.size, tile::rows));
    ctx.launch(scatter_kernel<Code, Classifier, Mover, threads.value>,
               {blocks, threads.value, shared}, keys, segments, classifier, buckets, cursors, out);
  });
}

}  // namespace kvtool::detail::gpu
