// What is done tile by tile once the leaves have numbered the groups.
#pragma once

#include "cuda/partition/passes.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 replay_threads = 512;

/// Each row finds its group by going the way that its key went. The reads stay within the row's own
/// tile and a few that its neighbours read too.
template <class Code>
__global__ __launch_bounds__(replay_threads) void inverse_kernel(
    key_lists<Code> input, const __grid_constant__ partition_layout<Code> layout,
    index_column inverse) {
  follow_previous_kernel();
  constexpr u32 together = 4;
  const input_tile rows(input, layout, blockIdx.x);
  for (u32 first = threadIdx.x; first < rows.size; first += together * replay_threads) {
    u64 entries[together];
#pragma unroll
    for (u32 i = 0; i < together; ++i)
      entries[i] =
          layout.first_marks[rows.first + smaller(first + i * replay_threads, rows.size - 1)];
#pragma unroll
    for (u64& entry : entries) {
      if (!layout.two_passes()) {
        entry += entry < copy_mark ? rows.first : layout.splitter_entries - copy_mark;
      } else if (entry < copy_mark) {
        entry = layout.second_entries[rows.first + entry];
      } else {
        entry = layout.splitter_entries + layout.last_leaves[entry - copy_mark];
      }
    }
#pragma unroll
    for (u64& entry : entries) entry = layout.groups[entry];
#pragma unroll
    for (u32 i = 0; i < together; ++i) {
      if (first + i * replay_threads < rows.size)
        inverse.put(rows.first + first + i * replay_threads, entries[i]);
    }
  }
}

/// The most buckets that a pass makes on any GPU.
inline constexpr u32 most_pass_buckets = full_threads * buckets_per_thread;

/// Moves the payloads of splitters' copies to their groups. A block takes a tile of either pass, so
/// a key with any share of the rows is spread over the whole GPU.
template <class Code>
__global__ __launch_bounds__(replay_threads) void place_copies_kernel(
    const __grid_constant__ partition_layout<Code> layout, std::byte* sorted) {
  follow_previous_kernel();
  __shared__ u64 targets[most_pass_buckets];
  __shared__ u16 ends[most_pass_buckets];
  const bool in_second = blockIdx.x >= layout.first_tiles;
  const u32 tile = in_second ? blockIdx.x - layout.first_tiles : blockIdx.x;
  const tile_set& tiles = in_second ? layout.second : layout.first;
  u32 buckets = layout.buckets;
  u64* cursors = layout.bucket_cursors;
  if (in_second) {
    const tile_place place = layout.second_tiles[tile];
    if (tile >= layout.size->second_tiles || place.rows == 0) return;
    buckets = place.leaves;
    cursors = layout.leaf_cursors + place.first_leaf;
  }
  const tile_tally* starts = tiles.starts(tile);
  const tile_tally all = starts[buckets];
  for (u32 bucket = threadIdx.x; bucket < buckets; bucket += replay_threads) {
    const u32 first = starts[bucket].copies();
    const u32 end = starts[bucket + 1].copies();
    ends[bucket] = static_cast<u16>(end);
    if (end != first) targets[bucket] = atomic_add(cursors + bucket, end - first) - first;
  }
  __syncthreads();
  with_width(layout.payload_width, [&]<class Word>(Word) {
    const Word* copies =
        reinterpret_cast<const Word*>(tiles.payload) + tiles.first_slot(tile) + all.between();
    u32 bucket = 0;
#pragma unroll 4
    for (u32 copy = threadIdx.x; copy < all.copies(); copy += replay_threads) {
      const Word payload = load_once(copies + copy);
      if (ends[bucket] <= copy)
        bucket = partition_point(bucket + 1, buckets, [&](u32 i) { return ends[i] <= copy; });
      reinterpret_cast<Word*>(sorted)[targets[bucket] + copy] = payload;
    }
  });
}

}  // namespace kvtool::detail::gpu
