// Reduction by key. A fold of one column is done where the rows lie or in the leaves, and anything
// else once the rows are grouped.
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

}  // namespace

void reduce(context& ctx, const counted_rows& rows, reduce_op op, input_order order,
            result_table out, outcome& result) {
  if (op == reduce_op::count && rows.values.width == 1)
    return histogram(ctx, rows.keys, order, out, result);
  const column_view values = rows.values.elements;
  const bool folds = kind_of_reduction(op) == reduction_kind::fold && rows.values.width == 1;
  bool looks_sorted = false;
  if (order == input_order::any && worth_a_probe(ctx, rows.keys.view)) {
    const key_sample sample = probe(ctx, rows.keys.view);
    looks_sorted = sample.ascending;
    if (folds && reduce_in_place(ctx, {rows.keys.view, values}, sample, op, out, result)) return;
  }
  if (folds && order == input_order::any && !looks_sorted &&
      size_of(values.type()) >= sizeof(u32)) {
    const std::size_t most = rows.keys.rows.most;
    return group(ctx,
                 {.keys = rows.keys,
                  .values = values.bytes(),
                  .distinct = out.keys.reserve_keys(most),
                  .capacity = smaller(out.keys.capacity(), out.values.capacity()),
                  .fold = {op, values.type(), out.values.reserve(most)}},
                 result.ref());
  }
  const grouped_rows grouped =
      group_rows(ctx, rows, order, looks_sorted, takes_any_order(op), out.keys, result);
  std::byte* results = out.values.reserve_after(result, rows.keys.rows.most);
  fold_groups(ctx, grouped.groups(result, out.values.capacity()), grouped.values(), op, results,
              result.ref());
}

}  // namespace kvtool::detail::gpu
