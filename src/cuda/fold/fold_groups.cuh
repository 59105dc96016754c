// Every reduction, of rows that are grouped already.
#pragma once

#include "cuda/fold/fold_runs.cuh"
#include "cuda/fold/summary.cuh"

namespace kvtool::detail::gpu {

/// Whether `op` gives the same for values in any order within a group, and needs no row numbers.
constexpr bool takes_any_order(reduce_op op) {
  return kind_of_reduction(op) != reduction_kind::position;
}

/// Writes `groups.width` results of `reduced_type` for each group. Only a sum or a mean may be
/// asked for `extremes` too.
void fold_groups(context& ctx, const run_list& groups, column_view values, reduce_op op,
                 std::byte* out, outcome_ref outcome, extreme_places extremes = {});

/// Sums that are not rounded, with `exact_sum_words` words each.
void fold_exact_sums(context& ctx, const run_list& groups, column_view values, std::byte* out);

// These take groups with members, and of width 1.

void write_counts(context& ctx, const run_list& groups, index_column out);
void write_first_rows(context& ctx, const run_list& groups, index_column out);
void write_inverse(context& ctx, const run_list& groups, index_column out);
/// The members, ascending within each group.
void write_stable_order(context& ctx, const run_list& groups, index_column out);

}  // namespace kvtool::detail::gpu
