// Folds the values of each run of rows in key order, with the work spread evenly whatever the runs'
// lengths. A warp takes a tile of rows, for up to 32 columns, and finishes the runs that start in
// it.
//
// The folds have the form of device_folds.cuh. Elements are numbered row by row.
#pragma once

#include <algorithm>

#include "cuda/fold/device_folds.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 fold_threads = 256;

struct run_list {
  /// One more than there are runs: the last is the number of rows.
  const u64* starts;
  row_count runs;
  u64 most_rows;
  /// The row of values at each position. Without it they are in order already.
  index_column members = {};
  /// Values in a row.
  u64 width = 1;
};

/// How a warp's lanes are laid over rows and columns.
struct fold_shape {
  explicit fold_shape(const run_list& list)
      : column_lanes(1U << bit_width(smaller<u64>(list.width, warp_lanes) - 1)),
        column_blocks(divide_up(list.width, warp_lanes)),
        // One warp adds up the tiles of a long run, so they should be about as many as their rows.
        tile_rows(std::clamp(1U << bit_width(list.most_rows) / 2 >> 2, 64U, 2048U)),
        tiles(divide_up(list.most_rows, tile_rows)) {}

  u32 column_lanes;
  u64 column_blocks;
  u32 tile_rows;
  u64 tiles;
};

/// One lane's part of the work.
template <class Fold>
struct run_folder {
  using state = typename Fold::state;

  __device__ run_folder(const Fold& chosen, const run_list& runs, const fold_shape& shape)
      : fold(chosen), list(runs), spacing(shape.column_lanes) {
    const u64 task = grid_thread() / warp_lanes;
    tile = shape.column_blocks == 1 ? task : task / shape.column_blocks;
    const u64 wanted = (task - tile * shape.column_blocks) * warp_lanes + (lane() & (spacing - 1));
    has_column = wanted < list.width;
    column = smaller(wanted, list.width - 1);
    row_lane = lane() >> bit_width(spacing - 1);
    row_lanes = warp_lanes >> bit_width(spacing - 1);
  }

  [[nodiscard]] __device__ u64 element(u64 position) const {
    return (list.members.wanted() ? list.members[position] : position) * list.width + column;
  }

  /// Adds this lane's share of positions [first, last), which `lanes` lanes fold together.
  __device__ void add(state& total, u64 run, u64 first, u64 last, u32 lanes) const {
    constexpr u32 together = 4;
    for (u64 position = first + (row_lane & (lanes - 1)); position < last;
         position += together * lanes) {
      decltype(fold.read(0)) operands[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        operands[i] = fold.read(element(smaller(position + i * lanes, last - 1)));
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        if (position + i * lanes < last) fold.add(total, operands[i], run * list.width + column);
      }
    }
  }

  /// Every lane of the warp calls it.
  [[nodiscard]] __device__ state combine(state total, u32 lanes) const {
    return warp_combine(
        total, [](state a, state b) { return Fold::combine(a, b); }, lanes, spacing);
  }

  const Fold& fold;
  const run_list& list;
  u32 spacing;
  u64 tile;
  u64 column;
  bool has_column;
  u32 row_lane;
  u32 row_lanes;
};

/// Finds each tile's first run, and folds the rows before it, which belong to an earlier tile's
/// run.
template <class Fold>
__global__ __launch_bounds__(fold_threads) void fold_carries_kernel(
    const __grid_constant__ Fold fold, const __grid_constant__ run_list list, fold_shape shape,
    u64* first_runs, typename Fold::state* carries) {
  follow_previous_kernel();
  const run_folder<Fold> folder(fold, list, shape);
  if (folder.tile >= shape.tiles) return;
  const u64 runs = list.runs();
  const u64 first = folder.tile * shape.tile_rows;
  const u64 run = warp_partition_point(0, runs, [&](u64 i) { return list.starts[i] < first; });
  typename Fold::state carry{};
  folder.add(carry, run - 1, first, smaller(list.starts[run], first + shape.tile_rows),
             folder.row_lanes);
  carry = folder.combine(carry, folder.row_lanes);
  if (folder.row_lane != 0 || !folder.has_column) return;
  carries[folder.tile * list.width + folder.column] = carry;
  if (folder.column != 0) return;
  first_runs[folder.tile] = run;
  if (folder.tile == 0) first_runs[shape.tiles] = runs;
}

template <class Fold>
__global__ __launch_bounds__(fold_threads) void fold_runs_kernel(
    const __grid_constant__ Fold fold, const __grid_constant__ run_list list, fold_shape shape,
    const u64* first_runs, const typename Fold::state* carries, outcome_ref outcome) {
  follow_previous_kernel();
  using state = typename Fold::state;
  const run_folder<Fold> folder(fold, list, shape);
  if (folder.tile >= shape.tiles) return;
  const u64 first_run = first_runs[folder.tile];
  const u64 end_run = first_runs[folder.tile + 1];
  if (first_run == end_run) return;
  const u64 tile_end = (folder.tile + 1) * shape.tile_rows;
  const auto emit = [&](u64 run, const state& total, u64 rows) {
    if (folder.has_column && !fold.emit(run * list.width + folder.column, total, rows))
      outcome.report(async::fault::overflow, run);
  };

  // Teams of lanes take a run each, and are sized so that a lane reads about 8 rows of it.
  const u32 mean_rows = shape.tile_rows / static_cast<u32>(end_run - first_run);
  const u32 lanes = smaller(folder.row_lanes, 1U << bit_width(mean_rows / 16));
  const u32 team_bits = bit_width(lanes - 1);
  for (u64 batch = first_run; batch < end_run; batch += folder.row_lanes >> team_bits) {
    const u64 run = batch + (folder.row_lane >> team_bits);
    const u64 first = run < end_run ? list.starts[run] : 0;
    const u64 last = run < end_run ? list.starts[run + 1] : 0;
    const bool leads = run < end_run && (folder.row_lane & (lanes - 1)) == 0;
    if constexpr (Fold::emits_singles) {
      if (__all_sync(all_lanes, last - first <= 1) != 0) {
        if (leads && folder.has_column)
          fold.emit_single(run * list.width + folder.column, fold.read(folder.element(first)));
        continue;
      }
    }
    const bool is_long = last > tile_end + 4 * lanes || last - first > 32 * lanes;
    state total{};
    folder.add(total, run, first, is_long ? first : last, lanes);
    total = folder.combine(total, lanes);

    // The whole warp takes the long runs in turn.
    const bool waits = leads && is_long;
    for (u32 waiting = __ballot_sync(all_lanes, waits && lane() % folder.spacing == 0);
         waiting != 0; waiting &= waiting - 1) {
      const int leader = __ffs(static_cast<int>(waiting)) - 1;
      const u64 taken = __shfl_sync(all_lanes, run, leader);
      const u64 to = __shfl_sync(all_lanes, last, leader);
      state whole{};
      folder.add(whole, taken, __shfl_sync(all_lanes, first, leader), smaller(to, tile_end),
                 folder.row_lanes);
#pragma unroll 2
      for (u64 next = folder.tile + 1 + folder.row_lane; next * shape.tile_rows < to;
           next += folder.row_lanes) {
        whole = Fold::combine(whole, carries[next * list.width + folder.column]);
      }
      whole = folder.combine(whole, folder.row_lanes);
      if (run == taken) total = whole;
    }
    if (leads) emit(run, total, last - first);
  }
}

/// A result that does not fit is reported with its run.
template <class Fold>
void fold_runs(context& ctx, const run_list& list, Fold fold, outcome_ref outcome) {
  const fold_shape shape(list);
  const buffer<u64> first_runs(ctx, shape.tiles + 1);
  const buffer<typename Fold::state> carries(ctx, shape.tiles * list.width);
  const launch_shape grid{divide_up(shape.tiles * shape.column_blocks * warp_lanes, fold_threads),
                          fold_threads};
  ctx.launch(fold_carries_kernel<Fold>, grid, fold, list, shape, first_runs.data(), carries.data());
  ctx.launch(fold_runs_kernel<Fold>, grid, fold, list, shape, first_runs.data(), carries.data(),
             outcome);
}

}  // namespace kvtool::detail::gpu
