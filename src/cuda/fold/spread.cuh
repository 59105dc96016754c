// From each run to its rows.
#pragma once

#include "cuda/fold/run_folder.cuh"

namespace kvtool::detail::gpu {

/// The run that has `position`, or the number of runs if they end before it. A whole warp asks, for
/// consecutive positions.
__device__ inline u64 run_at(const run_list& list, u64 position) {
  const u64 runs = list.runs();
  const auto is_before = [&](u64 run) { return list.starts[run + 1] <= position; };
  const u64 low = warp_partition_point(
      0, runs, [&](u64 run) { return list.starts[run + 1] <= position - lane(); });
  // Only empty runs can put it further away.
  const u64 near = low + warp_lanes;
  return partition_point(low, near < runs && !is_before(near) ? near : runs, is_before);
}

inline u64 in_whole_warps(u64 rows) { return divide_up(rows, warp_lanes) * warp_lanes; }

/// Each row's run.
void write_inverse(context& ctx, const run_list& list, index_column out);

/// For each row, its run's row of `values`.
void spread_rows(context& ctx, const run_list& list, value_rows values, std::byte* out);

}  // namespace kvtool::detail::gpu
