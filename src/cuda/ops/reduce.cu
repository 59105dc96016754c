// Reduction by key: in place behind a dictionary if the keys are few, otherwise sort and fold.
#include <kvtool/detail/fail.hpp>

#include "cuda/fold_leaves.cuh"
#include "cuda/fold_runs.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/reduce_frequent.cuh"
#include "cuda/sort_pairs.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Rows in key order and the start of each run. The distinct keys have been written.
template <class Code>
struct sorted_runs {
  sorted_runs(context& ctx, table_view rows, probed_keys probed, bool may_partition,
              column_sink& keys)
      : sorted(ctx, std::move(probed), rows.values, may_partition),
        starts(ctx, rows.keys.size() + 1) {
    ctx.note("fold-runs");
    const std::size_t size = rows.keys.size();
    const runs_found runs =
        find_runs(ctx, sorted.keys(), {{keys.reserve(size), rows.keys.type()}, starts.data()},
                  run_number::start);
    if (runs.descent) fail_unsorted(*runs.descent);
    list = {starts.data(), runs.rows, size};
  }

  ordered_rows<Code> sorted;
  buffer<u64> starts;
  run_list list{};
};

template <class Code>
reduced sort_and_fold(context& ctx, table_view rows, probed_keys keys, reduce_op op,
                      table_sink out) {
  // Wider values have had their chance at a partition already.
  const sorted_runs<Code> runs(ctx, rows, std::move(keys),
                               size_of(rows.values.type()) < sizeof(u32), out.keys);
  const column_view values = runs.sorted.values();
  const std::size_t size = runs.list.runs;
  const auto overflow = zeroed<lowest_report>(ctx, 1);
  // Sorting may have widened narrow values, and an extreme must come out in their own type.
  const bool narrows = reduced_type(op, values.type()) != reduced_type(op, rows.values.type());
  const buffer<u32> wide(ctx, narrows ? size : 0);
  std::byte* results = out.values.reserve(size);
  with_fold(op, values, narrows ? wide.bytes() : results,
            [&](auto fold) { fold_runs(ctx, runs.list, fold, overflow.data()); });
  if (narrows) narrow_words(ctx, wide.data(), size, rows.values.type(), results);
  return {size, ctx.read(overflow.data())};
}

template <class Code>
reduced reduce_with(context& ctx, table_view rows, reduce_op op, input_order order,
                    table_sink out) {
  probed_keys keys(ctx, rows.keys, order);
  if (keys.sample) {
    const key_sample& sample = *keys.sample;
    const key_span<Code> codes(keys.wide.view());
    if (codes.size >= ctx.thresholds().dictionary_rows && suits_dictionary(sample)) {
      if (const auto result = reduce_frequent(ctx, codes, rows, op, out)) return *result;
    }
    if (!sample.ascending && size_of(rows.values.type()) >= sizeof(u32)) {
      if (const auto size = fold_leaves(ctx, codes, rows, sample, op, out)) return {*size, {}};
    }
  }
  return sort_and_fold<Code>(ctx, rows, std::move(keys), op, out);
}

}  // namespace

std::size_t reduce(context& ctx, table_view rows, reduce_op op, input_order order, table_sink out) {
  if (rows.keys.empty()) return 0;
  watched_sink keys(out.keys);
  const reduced result = with_word(rows.keys.type(), [&]<class Code>(Code) {
    return reduce_with<Code>(ctx, rows, op, order, {keys, out.values});
  });
  if (result.overflow.any()) {
    fail_result_overflow(
        describe_row(ctx, {rows.keys.type(), keys.rows, result.rows}, result.overflow.value()),
        reduced_type(op, rows.values.type()));
  }
  return result.rows;
}

std::size_t exact_sums(context& ctx, table_view rows, table_sink out) {
  if (rows.keys.empty()) return 0;
  return with_word(rows.keys.type(), [&]<class Code>(Code) {
    const sorted_runs<Code> runs(ctx, rows, {ctx, rows.keys, input_order::any}, true, out.keys);
    std::byte* words = out.values.reserve(runs.list.runs * exact_sum_words(rows.values.type()));
    with_exact_fold(runs.sorted.values(), words,
                    [&](auto fold) { fold_runs(ctx, runs.list, fold); });
    ctx.wait();
    return runs.list.runs;
  });
}

}  // namespace kvtool::detail::gpu
