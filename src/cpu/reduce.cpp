#include "core/folds.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {

column_table reduce(const context& ctx, table_view rows, reduce_op op, input_order order) {
  const ordered_rows sorted(ctx, rows, order);
  ctx.note("fold-runs");
  return with_codes(sorted.keys(), [&](auto code_at) {
    const run_finder runs(ctx, rows.keys.size(), code_at);
    column_table result{column(rows.keys.type(), runs.size()),
                        column(reduced_type(op, rows.values.type()), runs.size())};
    const key_writer<decltype(code_at(0))> keys(result.keys.bytes(), rows.keys.type());
    std::size_t overflow = runs.size();
    with_fold(op, sorted.values(), result.values.bytes(), [&]<class Fold>(Fold fold) {
      runs.for_each([&](std::size_t run, std::size_t first, std::size_t last) {
        typename Fold::state state{};
        for (std::size_t row = first; row < last; ++row) fold.add(state, row);
        keys.put(run, code_at(first));
        if (fold.emit(run, state, last - first)) return;
#pragma omp critical(kvtool_overflow)
        overflow = std::min(overflow, run);
      });
    });
    if (overflow != runs.size())
      fail_result_overflow(describe(result.keys, overflow), result.values.type());
    return result;
  });
}

}  // namespace kvtool::detail::cpu
