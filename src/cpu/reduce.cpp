#include "base/key_overflow.hpp"
#include "columns/folds.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Each key gets `width` elements of `type`. `choose(values, out, work)` calls `work` with the
/// fold.
template <class Choose>
column_table fold_runs(const context& ctx, const ordered_rows& sorted, dtype type,
                       std::size_t width, Choose choose) {
  ctx.note("fold-runs");
  return with_codes(sorted.keys(), [&](auto code_at) {
    const run_finder runs(ctx, sorted.keys().size(), code_at);
    column_table result{column(sorted.keys().type(), runs.size()),
                        column(type, runs.size() * width)};
    const key_writer<decltype(code_at(0))> keys(result.keys.bytes(), result.keys.type());
    std::size_t overflow = runs.size();
    choose(sorted.values(), result.values.bytes(), [&]<class Fold>(Fold fold) {
      runs.for_each([&](std::size_t run, std::size_t first, std::size_t last) {
        typename Fold::state state{};
        for (std::size_t row = first; row < last; ++row) fold.add(state, row);
        keys.put(run, code_at(first));
        if (fold.emit(run, state, last - first)) return;
#pragma omp critical(kvtool_overflow)
        overflow = std::min(overflow, run);
      });
    });
    if (overflow != runs.size()) fail_overflow_at(result.keys, overflow, type);
    return result;
  });
}

}  // namespace

column_table reduce(const context& ctx, table_view rows, reduce_op op, input_order order) {
  return fold_runs(
      ctx, {ctx, rows, order}, reduced_type(op, rows.values.type()), 1,
      [op](column_view values, std::byte* out, auto work) { with_fold(op, values, out, work); });
}

column_table exact_sums(const context& ctx, table_view rows) {
  return fold_runs(
      ctx, {ctx, rows, input_order::any}, dtype::i64, exact_sum_words(rows.values.type()),
      [](column_view values, std::byte* out, auto work) { with_exact_fold(values, out, work); });
}

}  // namespace kvtool::detail::cpu
