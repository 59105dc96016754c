// Folds the values of each run of rows in key order, with the work spread evenly whatever the runs'
// lengths. One kernel takes the short runs, and a second the long ones.
#pragma once

#include <algorithm>

#include "cuda/fold/long_runs.cuh"
#include "cuda/fold/short_runs.cuh"

namespace kvtool::detail::gpu {

struct clear_word {
  __device__ void operator()(u64 /*only*/) const { *word = 0; }

  u64* word;
};

/// A result that does not fit is reported with its run.
template <class Fold>
void fold_runs(context& ctx, const run_list& list, Fold fold, outcome_ref outcome) {
  const u64 rows = list.most_rows;
  // One warp adds up the chunks of a run, so they should be about as many as their rows.
  const u32 chunk_bits = std::clamp(bit_width(rows) / 2 - 2, 7, 11);
  // While few threads are busy, the longest run of one decides the time.
  const u32 short_rows = rows * list.width >> 21 == 0 ? 16 : rows >> 25 == 0 ? 48 : 160;
  const auto column_blocks = static_cast<u32>(divide_up(list.width, warp_lanes));
  const u64 stretches = (rows >> chunk_bits) + 1;
  const u64 most_chunks = rows / short_rows + stretches;
  // The first is the number of the others.
  const buffer<run_chunk> chunks(ctx, 1 + most_chunks);
  const buffer<typename Fold::state> partials(ctx, 2 * stretches * list.width);
  const buffer<u32> arrivals(ctx, stretches * column_blocks);
  const run_folder<Fold> job{fold,
                             list,
                             short_rows,
                             chunk_bits,
                             static_cast<u32>(bit_width(smaller<u64>(list.width, warp_lanes) - 1)),
                             column_blocks,
                             list.spare_zero != nullptr ? list.spare_zero : &chunks.data()->run,
                             chunks.data() + 1,
                             partials.data(),
                             arrivals.data(),
                             outcome};
  const u64 resident = ctx.resident_blocks(fold_threads, 0);
  if (list.spare_zero == nullptr) each_row(ctx, 1, clear_word{job.listed});
  auto* short_kernel = fold_short_runs_kernel<Fold>;
  u64 run_threads = list.width;
  if constexpr (std::is_base_of_v<fold_floats, Fold> && Fold::tries_plain_sums) {
    if (fold.has_f32() && list.width >= 8 * wide_columns) {
      short_kernel = sum_short_wide_runs_kernel<Fold>;
      run_threads = divide_up(list.width, wide_columns);
    }
  }
  ctx.launch(short_kernel,
             {smaller<u64>(divide_up(list.runs.most * run_threads, fold_threads), 8 * resident),
              fold_threads},
             job);
  ctx.launch(fold_long_runs_kernel<Fold>,
             {smaller<u64>(divide_up(most_chunks * column_blocks * warp_lanes, 4 * fold_threads),
                           4 * resident),
              fold_threads},
             job);
}

}  // namespace kvtool::detail::gpu
