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

/// How the rows are divided.
struct share_rule {
  u32 shares;
  /// Shares start at multiples of this many rows, if segments cost nothing.
  u32 grain;
  /// What starting on a segment costs, in rows.
  u32 segment_cost = 0;
};

/// The first row of a share. The whole warp calls it.
__device__ inline u64 share_start(segment_list segments, u64 rows, share_rule rule, u32 share) {
  const u64 cost = rule.segment_cost;
  const u64 place =
      divide_up(rows + segments.size * cost, rule.grain) * share / rule.shares * rule.grain;
  if (cost == 0) return smaller(place, rows);
  const auto segment = static_cast<u32>(warp_partition_point(0, segments.size, [&](u64 other) {
    return segments.start(static_cast<u32>(other) + 1) + (other + 1) * cost <= place;
  }));
  const u64 paid = smaller(place, (segment + 1) * cost);
  return segment == segments.size ? rows : larger(segments.start(segment), place - paid);
}

/// Calls `visit(segment, first, last)` for each piece of a segment in one share.
template <class Visit>
__device__ void for_each_piece(segment_list segments, u64 rows, share_rule rule, u32 share,
                               Visit visit) {
  const bool whole = segments.offsets == nullptr;
  if (!whole) rows = segments.start(segments.size);
  u64 first = share_start(segments, rows, rule, share);
  const u64 end = share_start(segments, rows, rule, share + 1);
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
