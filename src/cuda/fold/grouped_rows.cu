#include "cuda/fold/grouped_rows.cuh"

#include "cuda/sorted/runs.cuh"

namespace kvtool::detail::gpu {

grouped_rows::grouped_rows(context& ctx, const counted_rows& rows, bool may_reorder,
                           result_column& keys, outcome& result)
    : grouped_rows(ctx, rows) {
  const dtype type = values_.elements.type();
  const bool travel = may_reorder && values_.width == 1 && size_of(type) >= sizeof(u32);
  const u32 width = travel ? static_cast<u32>(size_of(type)) : index_width(rows_);
  sorted_ = buffer<std::byte>(ctx, rows_ * width);
  group(ctx,
        {.keys = rows.keys,
         .values = travel ? values_.elements.bytes() : nullptr,
         .distinct = keys.reserve(rows_),
         .capacity = keys.capacity(),
         .offsets = offsets_.data(),
         .sorted = {sorted_.data(), width}},
        result.ref());
  if (travel) {
    values_ = column_view(type, sorted_.data(), rows_);
  } else {
    members_ = {sorted_.data(), width};
  }
}

std::variant<grouped_rows, u64> grouped_rows::in_order(context& ctx, const counted_rows& rows,
                                                       result_column& keys, outcome& result) {
  ctx.note("sorted-runs");
  grouped_rows grouped(ctx, rows);
  const column_view column = rows.keys.view;
  const runs_found runs = with_word(column.type(), [&]<class Code>(Code) {
    return find_runs(ctx, key_span<Code>(column),
                     {{keys.reserve(column.size()), column.type()}, grouped.offsets_.data()},
                     run_number::start);
  });
  if (runs.descent) return *runs.descent;
  result.clear();
  result.set_rows(runs.rows);
  return grouped;
}

}  // namespace kvtool::detail::gpu
