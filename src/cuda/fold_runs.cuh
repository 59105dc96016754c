// Folds the values of each run of sorted rows, with the work spread evenly whatever the runs'
// lengths. A warp takes a tile of rows and finishes the runs that start in it.
//
// The folds are those of columns/folds.hpp.
#pragma once

#include "columns/folds.hpp"
#include "cuda/block/block.cuh"
#include "cuda/runs.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 fold_threads = 256;
inline constexpr u32 fold_tile_rows = 2048;

struct run_list {
  /// One more than there are runs: the last is the number of rows.
  const u64* starts;
  u64 runs;
  u64 rows;
};

/// Folds rows [first, last) with `lanes` adjacent lanes. Every lane of the warp calls it.
template <class Fold>
__device__ typename Fold::state fold_rows(const Fold& fold, u64 first, u64 last, u32 lanes) {
  typename Fold::state state{};
#pragma unroll 4
  for (u64 row = first + lane() % lanes; row < last; row += lanes) {
    fold.add(state, row);
  }
  return warp_combine(state, [](auto a, auto b) { return Fold::combine(a, b); }, lanes);
}

/// Finds each tile's first run, and folds the rows before it, which belong to an earlier tile's
/// run.
template <class Fold>
__global__ __launch_bounds__(fold_threads) void fold_carries_kernel(Fold fold, run_list list,
                                                                    u64 tiles, u64* first_runs,
                                                                    typename Fold::state* carries) {
  const u64 tile = grid_thread() / warp_lanes;
  if (tile >= tiles) return;
  const u64 first = tile * fold_tile_rows;
  const u64 run = warp_partition_point(0, list.runs, [&](u64 i) { return list.starts[i] < first; });
  const auto carry =
      fold_rows(fold, first, smaller(list.starts[run], first + fold_tile_rows), warp_lanes);
  if (lane() != 0) return;
  first_runs[tile] = run;
  carries[tile] = carry;
  if (tile == 0) first_runs[tiles] = list.runs;
}

template <class Fold>
__global__ __launch_bounds__(fold_threads) void fold_runs_kernel(
    Fold fold, run_list list, u64 tiles, const u64* first_runs, const typename Fold::state* carries,
    lowest_report* overflow) {
  const u64 tile = grid_thread() / warp_lanes;
  if (tile >= tiles) return;
  const u64 first_run = first_runs[tile];
  const u64 end_run = first_runs[tile + 1];
  if (first_run == end_run) return;
  const u64 tile_end = (tile + 1) * fold_tile_rows;

  // Groups of lanes take a run each, and are sized so that a lane reads about 8 rows of it.
  const auto mean_rows = static_cast<u32>(fold_tile_rows / (end_run - first_run));
  const u32 lanes = smaller(warp_lanes, 1U << bit_width(mean_rows / 16));
  for (u64 batch = first_run; batch < end_run; batch += warp_lanes / lanes) {
    const u64 run = batch + lane() / lanes;
    const u64 first = run < end_run ? list.starts[run] : 0;
    const u64 last = run < end_run ? list.starts[run + 1] : 0;
    const bool is_long = last > tile_end || last - first > 64 * lanes;
    const auto state = fold_rows(fold, first, is_long ? first : last, lanes);
    const bool leads = run < end_run && lane() % lanes == 0;
    if (leads && !is_long && !fold.emit(run, state, last - first)) overflow->report(run);

    for (u32 waiting = __ballot_sync(all_lanes, leads && is_long); waiting != 0;
         waiting &= waiting - 1) {
      const int leader = __ffs(static_cast<int>(waiting)) - 1;
      const u64 from = __shfl_sync(all_lanes, first, leader);
      const u64 to = __shfl_sync(all_lanes, last, leader);
      typename Fold::state later{};
      for (u64 next = tile + 1 + lane(); next * fold_tile_rows < to; next += warp_lanes) {
        later = Fold::combine(later, carries[next]);
      }
      later = warp_combine(later, [](auto a, auto b) { return Fold::combine(a, b); });
      const auto own = fold_rows(fold, from, smaller(to, tile_end), warp_lanes);
      if (lane() == static_cast<u32>(leader) &&
          !fold.emit(run, Fold::combine(own, later), to - from))
        overflow->report(run);
    }
  }
}

/// `overflow` may be null for a fold whose results always fit.
template <class Fold>
void fold_runs(context& ctx, run_list list, Fold fold, lowest_report* overflow = nullptr) {
  const std::size_t tiles = divide_up(list.rows, fold_tile_rows);
  const buffer<u64> first_runs(ctx, tiles + 1);
  const buffer<typename Fold::state> carries(ctx, tiles);
  const launch_shape shape{divide_up(tiles * warp_lanes, fold_threads), fold_threads};
  ctx.launch(fold_carries_kernel<Fold>, shape, fold, list, tiles, first_runs.data(),
             carries.data());
  ctx.launch(fold_runs_kernel<Fold>, shape, fold, list, tiles, first_runs.data(), carries.data(),
             overflow);
}

}  // namespace kvtool::detail::gpu
