// Reduction by key: group the rows, then fold each group.
#include <kvtool/detail/fail.hpp>

#include "cuda/counters/probed_histogram.cuh"
#include "cuda/even/fold_leaves.cuh"
#include "cuda/fold/fold_bins.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/plan/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

/// The routes that fold as they go. Returns whether one of them finished.
bool reduce_in_one_go(context& ctx, const key_sample& sample, table_view rows, reduce_op op,
                      result_table out, outcome& result) {
  if (rows.keys.size() >= ctx.thresholds().dictionary_rows && suits_dictionary(sample) &&
      reduce_frequent(ctx, rows, op, out, result)) {
    return true;
  }
  if (sample.ascending || size_of(rows.values.type()) < sizeof(u32)) return false;
  const auto size = with_word(rows.keys.type(), [&]<class Code>(Code) {
    return fold_leaves(ctx, key_span<Code>(rows.keys), rows, sample, op, {out.keys, out.values});
  });
  if (size) result.set_rows(*size);
  return size.has_value();
}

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
  bool looks_sorted = false;
  if (order == input_order::any && worth_a_probe(ctx, rows.keys.view)) {
    const key_sample sample = probe(ctx, rows.keys.view);
    looks_sorted = sample.ascending;
    if (kind_of_reduction(op) == reduction_kind::fold && rows.values.width == 1 &&
        reduce_in_one_go(ctx, sample, {rows.keys.view, values}, op, out, result)) {
      return;
    }
  }
  const grouped_rows grouped =
      group_rows(ctx, rows, order, looks_sorted, takes_any_order(op), out.keys, result);
  std::byte* results = out.values.reserve_after(result, rows.keys.rows.most);
  fold_groups(ctx, grouped.groups(result, out.values.capacity()), grouped.values(), op, results,
              result.ref());
}

void exact_sums(context& ctx, table_view rows, result_table out, outcome& result) {
  const grouped_rows grouped(ctx, {rows.keys, rows.values}, true, out.keys, result);
  std::byte* words =
      out.values.reserve_exactly(result.wait() * exact_sum_words(rows.values.type()));
  fold_exact_sums(ctx, grouped.groups(result), grouped.values(), words);
}

}  // namespace kvtool::detail::gpu
