// A thread folds a short run, and lists a long one in chunks.
#pragma once

#include "cuda/fold/run_folder.cuh"

namespace kvtool::detail::gpu {

__device__ inline u64 quotient(u64 a, u64 b) {
  return (a | b) >> 32 == 0 ? static_cast<u32>(a) / static_cast<u32>(b) : a / b;
}

template <class Fold>
__global__ __launch_bounds__(fold_threads, 4) void fold_short_runs_kernel(
    const __grid_constant__ run_folder<Fold> job) {
  follow_previous_kernel();
  const u64 width = job.list.width;
  const u64 results = job.list.runs() * width;
  for (u64 result = grid_thread(); result < results; result += u64{gridDim.x} * fold_threads) {
    const u64 run = width == 1 ? result : quotient(result, width);
    const u64 column = result - run * width;
    const u64 first = job.list.starts[run];
    const u64 last = job.list.starts[run + 1];
    if (last == first) continue;
    if (last - first > job.short_rows) {
      if (column == 0) job.list_chunks(run, first, last);
    } else if constexpr (Fold::tries_plain_sums) {
      typename Fold::plain plain{};
      if (last - first == 1) {
        plain.add(job.fold.read(job.list.row_at(first) * width + column));
      } else if (job.fold.suits_plain_sums()) {
        plain = job.template add_plainly<4>(column, first, last, 1);
      }
      if (last - first == 1 || (job.fold.suits_plain_sums() && plain.is_exact(last - first))) {
        job.fold.emit_plain(result, plain, last - first);
      } else {
        job.fold_alone(run, column, first, last);
      }
    } else {
      job.emit(run, column, job.add_up(run, column, first, last, 1), last - first);
    }
  }
}

inline constexpr u32 wide_columns = 4;

/// The same for wide rows of f32. A thread takes several columns, so that more bytes follow from
/// each wait for a run's bounds and members.
template <class Fold>
__global__ __launch_bounds__(fold_threads, 4) void sum_short_wide_runs_kernel(
    const __grid_constant__ run_folder<Fold> job) {
  follow_previous_kernel();
  constexpr u32 together = 2;
  const u64 width = job.list.width;
  const u64 threads = divide_up(width, wide_columns);
  const u64 tasks = job.list.runs() * threads;
  for (u64 task = grid_thread(); task < tasks; task += u64{gridDim.x} * fold_threads) {
    const u64 run = quotient(task, threads);
    const u64 own = task - run * threads;
    const u64 first = job.list.starts[run];
    const u64 last = job.list.starts[run + 1];
    if (last == first) continue;
    if (last - first > job.short_rows) {
      if (own == 0) job.list_chunks(run, first, last);
      continue;
    }
    typename Fold::plain totals[wide_columns] = {};
    for (u64 at = first; at < last; at += together) {
      u64 rows[together];
      float values[together][wide_columns];
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        rows[i] = job.list.row_at(smaller(at + i, last - 1)) * width;
#pragma unroll
      for (u32 i = 0; i < together * wide_columns; ++i) {
        values[i / wide_columns][i % wide_columns] = job.fold.read_f32(
            rows[i / wide_columns] + smaller(own + i % wide_columns * threads, width - 1));
      }
#pragma unroll
      for (u32 i = 0; i < together * wide_columns; ++i) {
        if (at + i / wide_columns < last)
          totals[i % wide_columns].add(values[i / wide_columns][i % wide_columns]);
      }
    }
    u32 inexact = 0;
#pragma unroll
    for (u32 i = 0; i < wide_columns; ++i) {
      if (own + i * threads >= width) break;
      if (totals[i].is_exact(last - first)) {
        job.fold.emit_plain(run * width + own + i * threads, totals[i], last - first);
      } else {
        inexact |= 1U << i;
      }
    }
    for (; inexact != 0; inexact &= inexact - 1)
      job.fold_alone(run, own + (__ffs(static_cast<int>(inexact)) - 1) * threads, first, last);
  }
}

}  // namespace kvtool::detail::gpu
