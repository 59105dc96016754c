// Reduction by key or by bin. A fold of one column is done where the rows lie or in the leaves, and
// anything else once the rows are grouped.
#include <kvtool/detail/fail.hpp>

#include "cuda/counters/probed_histogram.cuh"
#include "cuda/fold/fold_bins.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/plan/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

grouped_rows group_rows(context& ctx, const counted_rows& rows, input_order order,
                        bool looks_sorted, bool may_reorder, result_column& keys, outcome& result) {
  if (order == input_order::sorted || looks_sorted) {
    auto found = grouped_rows::in_order(ctx, rows, keys, result);
    if (auto* grouped = std::get_if<grouped_rows>(&found)) return std::move(*grouped);
    if (order == input_order::sorted) fail_unsorted(std::get<u64>(found));
  }
  return {ctx, rows, may_reorder, keys, result};
}

/// Rows without a bin are the last group, whose overflow does not matter.
struct spread_result {
  __device__ void operator()(u64 group) const {
    const u64 bin = numbers[group];
    if (bin == bins) return;
    store_bits(dense, width, bin, load_bits(results, width, group));
    if (folded->fault.any() && folded->first_fault().row == group)
      outcome.report(async::fault::overflow, bin);
  }

  index_column numbers;
  const std::byte* results;
  u32 width;
  const outcome_ref::record* folded;
  u64 bins;
  std::byte* dense;
  outcome_ref outcome;
};

/// For each bin and one more, where the first group that is not below it starts.
struct start_bin {
  __device__ void operator()(u64 bin) const {
    starts[bin] =
        offsets[partition_point(u64{0}, groups(), [&](u64 group) { return numbers[group] < bin; })];
  }

  index_column numbers;
  const u64* offsets;
  row_count groups;
  u64* starts;
};

}  // namespace

void reduce(context& ctx, const counted_rows& rows, const fold_spec& what, input_order order,
            result_table out, outcome& result) {
  const reduce_op op = what.op;
  if (op == reduce_op::count && rows.values.width == 1)
    return histogram(ctx, rows.keys, order, out, result);
  const column_view values = rows.values.elements;
  const bool folds =
      kind_of_reduction(op) == reduction_kind::fold && rows.values.width == 1 && !what.unrounded;
  bool looks_sorted = false;
  if (order == input_order::any && worth_a_probe(ctx, rows.keys.view)) {
    const key_sample sample = probe(ctx, rows.keys.view);
    looks_sorted = sample.ascending;
    if (folds && reduce_in_place(ctx, {rows.keys.view, values}, sample, what, out, result)) return;
  }
  if (folds && order == input_order::any && !looks_sorted &&
      size_of(values.type()) >= sizeof(u32)) {
    const std::size_t most = rows.keys.rows.most;
    return group(ctx,
                 {.keys = rows.keys,
                  .values = values.bytes(),
                  .distinct = out.keys.reserve(most),
                  .capacity = smaller(out.keys.capacity(), out.values.capacity()),
                  .fold = {what, values.type(), out.values.reserve(most)}},
                 result.ref());
  }
  const grouped_rows grouped =
      group_rows(ctx, rows, order, looks_sorted, takes_any_order(op), out.keys, result);
  std::byte* results = out.values.reserve_after(result, rows.keys.rows.most);
  fold_groups(ctx, grouped.groups(result, out.values.capacity()), grouped.values(), what, results,
              result.ref());
}

void fold_by_bin(context& ctx, counted_column numbers, u64 bins, const fold_task& task,
                 outcome_ref faults) {
  const auto& [values, what, out, found] = task;
  const std::size_t rows = numbers.rows.most;
  if (rows == 0 || bins == 0) return;
  const auto width = static_cast<u32>(size_of(numbers.view.type()));
  scratch_column distinct(ctx, numbers.view.type());
  outcome grouped(ctx);
  if (values.width == 1 && !what.unrounded) {
    // A route that learns its size by waiting may not clear it.
    if (ctx.may_wait()) grouped.clear();
    const dtype type = what.type.value_or(reduced_type(what.op, values.elements.type()));
    scratch_column results(ctx, type);
    reduce(ctx, {numbers, values}, what, input_order::any, {distinct.rows, results.rows}, grouped);
    return each_row(ctx, grouped.rows(smaller(rows, bins + 1)),
                    spread_result{{distinct.rows.written(), width},
                                  results.rows.written(),
                                  static_cast<u32>(size_of(type)),
                                  grouped.ref().device,
                                  bins,
                                  out,
                                  faults});
  }
  // Whole rows of results are written once, where they belong.
  const grouped_rows runs(ctx, {numbers, values}, false, distinct.rows, grouped);
  run_list list = runs.groups(grouped);
  const buffer<u64> starts(ctx, bins + 1);
  each_row(ctx, bins + 1,
           start_bin{{distinct.rows.written(), width}, list.starts, list.runs, starts.data()});
  list.starts = starts.data();
  list.runs = bins;
  fold_groups(ctx, list, runs.values(), what, out, faults);
}

}  // namespace kvtool::detail::gpu
