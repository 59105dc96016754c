// Keys with their counts, inverse, first rows and members.
#include <kvtool/detail/fail.hpp>

#include "cuda/counters/probed_histogram.cuh"
#include "cuda/fold/fold_groups.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {

void histogram(context& ctx, counted_column keys, input_order order, result_table out,
               outcome& result) {
  const std::size_t rows = keys.rows.most;
  if (order == input_order::sorted || size_of(keys.view.type()) < sizeof(u32) ||
      worth_a_probe(ctx, keys.view)) {
    count_table table(out, keys.view.type());
    if (const auto size = probed_histogram(ctx, keys.view, order, table))
      return result.set_rows(*size);
  }
  group(ctx,
        {.keys = keys,
         .distinct = out.keys.reserve(rows),
         .counts = {out.values.reserve(rows)},
         .capacity = smaller(out.keys.capacity(), out.values.capacity())},
        result.ref());
}

void describe_groups(context& ctx, counted_column keys, input_order order, const group_results& out,
                     outcome& result) {
  const bool needs_members = out.first_rows.wanted() || out.members.wanted();
  if (out.keys.wanted() && out.counts.wanted() && out.counts.width == sizeof(u64) &&
      !out.inverse.wanted() && !out.offsets.wanted() && !needs_members) {
    return histogram(ctx, keys, order, {out.keys, out.counts}, result);
  }
  if (order == input_order::sorted) {
    if (const auto descent = first_descent(ctx, keys.view)) fail_unsorted(*descent);
  }
  const std::size_t rows = keys.rows.most;
  const std::size_t capacity = out.keys.capacity();
  const u32 width = out.members.wanted() ? out.members.width : index_width(rows);
  const buffer<u64> offsets(ctx, out.first_rows.wanted() && !out.offsets.wanted() ? rows + 1 : 0);
  const buffer<std::byte> members(ctx, needs_members && !out.members.wanted() ? rows * width : 0);
  const grouping job{
      .keys = keys,
      .distinct = out.keys.reserve(rows),
      .counts = {out.counts.reserve(rows), out.counts.width},
      .capacity = capacity,
      .inverse = {out.inverse.reserve_exactly(rows), out.inverse.width},
      .offsets = out.offsets.wanted() ? typed<u64>(out.offsets.reserve(rows + 1)) : offsets.data(),
      .sorted = {out.members.wanted() ? out.members.reserve_exactly(rows) : members.data(), width}};
  group(ctx, job, result.ref());
  if (!out.first_rows.wanted()) return;
  const index_column first_rows{out.first_rows.reserve_after(result, rows), out.first_rows.width};
  write_first_rows(ctx, {job.offsets, result.rows(smaller(rows, capacity)), rows, job.sorted},
                   first_rows);
}

}  // namespace kvtool::detail::gpu
