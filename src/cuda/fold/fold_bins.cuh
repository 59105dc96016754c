// Reductions that move no row, for keys that each have a bin: in a dense range, or in a dictionary.
#pragma once

#include "cuda/counters/dense_bins.cuh"
#include "cuda/partition/grouping.cuh"
#include "cuda/plan/planner.hpp"

namespace kvtool::detail::gpu {

/// Whether `fold_in_bins` takes so many bins.
bool has_bin_totals(const context& ctx, u64 bins);

/// Writes a reduction of the kind `fold` for each bin. A sum of no values is the number of rows. It
/// clears the outcome first. An overflow is reported with its bin.
void fold_in_bins(context& ctx, const dense_bins& bins, row_count rows, const fold_spec& what,
                  column_view values, std::byte* out, bool drop_outside, outcome_ref outcome);

/// Gives up, having written nothing, unless all the keys fit a dictionary. Waits for
/// the stream.
bool reduce_in_place(context& ctx, table_view rows, const key_sample& sample, const fold_spec& what,
                     result_table out, outcome& result);

}  // namespace kvtool::detail::gpu
