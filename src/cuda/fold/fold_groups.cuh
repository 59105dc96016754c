// Every reduction, of rows that are grouped already.
#pragma once

#include "cuda/fold/fold_runs.cuh"
#include "cuda/fold/summary.cuh"

namespace kvtool::detail::gpu {

/// Whether `op` gives the same for values in any order within a group, and needs no row numbers.
constexpr bool takes_any_order(reduce_op op) {
  return kind_of_reduction(op) != reduction_kind::position;
}

/// Writes `groups.width` results for each group that has rows. Only a sum or a mean may be
/// asked for `extremes` too.
void fold_groups(context& ctx, const run_list& groups, column_view values, const fold_spec& what,
                 std::byte* out, outcome_ref outcome, extreme_places extremes = {});

// These take groups with members, and of width 1.

void write_counts(context& ctx, const run_list& groups, index_column out);
void write_first_rows(context& ctx, const run_list& groups, index_column out);

}  // namespace kvtool::detail::gpu
