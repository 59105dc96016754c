// Joins the buckets of the last pass into leaves, now that their sizes are known. A bucket that is
// too large for a block becomes a leaf of several parts.
#pragma once

#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

/// Each part of a mixed leaf reads it all, so more would not pay.
inline constexpr u32 most_mixed_parts = 32;
inline constexpr u32 most_parts = 1024;

__device__ inline u32 parts_for(const partition_layout& layout, const leaf_place& place, u64 rows) {
  if (rows == 0) return 0;
  if (place.one_key) {
    if (layout.payload_width == 0) return 1;
    return static_cast<u32>(
        smaller<u64>(divide_up(rows, layout.leaf.part_rows),
                     smaller(most_parts, place.span.end_tile - place.span.first_tile)));
  }
  if (rows <= layout.leaf.most_rows) return 1;
  return static_cast<u32>(
      smaller<u64>(divide_up(rows, layout.leaf.most_rows / 2), most_mixed_parts));
}

/// Lists the buckets that start a leaf, and then the end. Returns their number. A leaf is the
/// buckets that start in one stretch of the segment, less the last if it ends too far beyond.
template <u32 Threads>
__device__ u32 list_leaf_starts(const partition_layout& layout, u32 segment,
                                const segment_plan& plan, u16* starts) {
  const pass_layout& pass = layout.passes[layout.last_pass];
  const u32 buckets = plan.span.end_bucket;
  const u32 bucket = threadIdx.x;
  bool is_start = false;
  if (bucket < buckets) {
    const u64* bounds = pass.bounds_of(segment);
    const u64 rows = larger<u64>(bounds[buckets] - bounds[0], 1);
    const u32 most = layout.leaf.most_rows;
    const u64 aim =
        smaller<u64>(layout.leaf.mean_rows, most - smaller<u64>(rows / buckets, most / 2));
    const u64 stretch = divide_up(rows, divide_up(rows, aim));
    const u64 stretch_start = bounds[0] + (bounds[bucket] - bounds[0]) / stretch * stretch;
    const bool* one_key = pass.has_one_key + pass.first_bucket(segment) + bucket;
    is_start = bucket == 0 || bounds[bucket - 1] < stretch_start ||
               bounds[bucket + 1] - stretch_start > most ||
               (!plan.even && (one_key[-1] || one_key[0]));
  }
  const prefix<u32> found = block_prefix_sum<Threads, u32>(is_start ? 1 : 0);
  if (is_start) starts[found.before] = static_cast<u16>(bucket);
  if (bucket == 0) starts[found.total] = static_cast<u16>(buckets);
  __syncthreads();
  return found.total;
}

/// A block for each segment of the last pass, and a thread for each bucket.
template <u32 Threads>
__global__ __launch_bounds__(Threads, resident_threads / Threads) void join_buckets_kernel(
    const __grid_constant__ partition_layout layout) {
  follow_previous_kernel();
  if (layout.is_needless()) return;
  __shared__ u16 starts[Threads + 1];
  const pass_layout& pass = layout.passes[layout.last_pass];
  const u32 segment = gridDim.x == 1 ? 0 : layout.leaf_numbers.take_tile();
  const segment_plan plan = pass.segments[segment];
  const u32 leaves = list_leaf_starts<Threads>(layout, segment, plan, starts);

  leaf_place place = plan.finished;
  if (threadIdx.x < leaves) {
    const u16 first = starts[threadIdx.x];
    place.span = {plan.span.first_tile, plan.span.end_tile, first, starts[threadIdx.x + 1]};
    place.segment = segment;
    place.pass = static_cast<u8>(layout.last_pass);
    place.one_key = !plan.even && pass.has_one_key[pass.first_bucket(segment) + first];
  }
  u32 parts = 0;
  if (threadIdx.x < leaves || (threadIdx.x == 0 && place.one_key)) {
    const u64* bounds = layout.passes[place.pass].bounds_of(place.segment);
    parts =
        parts_for(layout, place, bounds[place.span.end_bucket] - bounds[place.span.first_bucket]);
  }
  const prefix<u32> numbers = block_prefix_sum<Threads>(parts);
  layout.leaf_numbers.publish(segment, numbers.total);
  const u64 first = layout.leaf_numbers.block_rows_before<Threads>(segment);
  layout.leaf_numbers.publish_through(segment, first + numbers.total);
  place.parts = static_cast<u16>(parts);
  for (place.part = 0; place.part < parts; ++place.part)
    layout.leaves[first + numbers.before + place.part] = place;
}

}  // namespace kvtool::detail::gpu
