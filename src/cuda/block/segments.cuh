// Dividing an array of segments evenly among blocks, whatever the segments' sizes.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// Segment i is the rows [offsets[i * stride], offsets[(i + 1) * stride]). Without offsets the
/// whole array is one segment.
struct segment_list {
  [[nodiscard]] __device__ u64 start(u32 segment) const { return offsets[u64{segment} * stride]; }

  const u64* offsets = nullptr;
  u32 size = 1;
  u32 stride = 1;
};

/// Calls `visit(segment, first, last)` for each piece of a segment in share `share` of `shares`.
/// Shares start at multiples of `grain`.
template <class Visit>
__device__ void for_each_piece(segment_list segments, u64 rows, u32 share, u32 shares, u32 grain,
                               Visit visit) {
  const bool whole = segments.offsets == nullptr;
  if (!whole) rows = segments.start(segments.size);
  const u64 grains = divide_up(rows, grain);
  u64 first = grains * share / shares * grain;
  const u64 end = smaller(grains * (share + 1) / shares * grain, rows);
  u32 segment = 0;
  while (first < end) {
    u64 last = end;
    if (!whole) {
      segment = static_cast<u32>(warp_partition_point(segment, segments.size, [&](u64 candidate) {
        return segments.start(static_cast<u32>(candidate) + 1) <= first;
      }));
      last = smaller(last, segments.start(segment + 1));
    }
    visit(segment, first, last);
    first = last;
  }
}

}  // namespace kvtool::detail::gpu
