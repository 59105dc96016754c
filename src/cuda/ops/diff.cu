// The difference: group the rows of both sides together, and fold each group with a sign.
#include <kvtool/detail/fail.hpp>

#include "cuda/counters/probed_histogram.cuh"
#include "cuda/fold/fold_runs.cuh"
#include "cuda/fold/fold_sides.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/plan/probe.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/sorted/sorted_diff.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Elements of `element_bytes` each, `width` to a row.
struct row_copy {
  __device__ void operator()(u64 to_row, u64 from_row) const {
    for (u64 i = 0; i < width; ++i) {
      store_bits(to, element_bytes, to_row * width + i,
                 load_bits(from, element_bytes, from_row * width + i));
    }
  }

  const std::byte* from;
  std::byte* to;
  u32 element_bytes;
  u64 width;
};

/// `notes.kept` has become the kept rows before each, and then in all.
struct keep_row {
  __device__ void operator()(u64 row) const {
    const u64 place = notes.kept[row];
    if (row == rows) return outcome.set_rows(place);
    if (notes.kept[row + 1] == place || place >= capacity) return;
    keys(place, row);
    values(place, row);
    if (notes.overflows[row] != 0) outcome.report(async::fault::overflow, place);
  }

  join_notes notes;
  u64 rows;
  u64 capacity;
  row_copy keys;
  row_copy values;
  outcome_ref outcome;
};

/// Whether both sides' values can go through the partition, and be folded in its leaves.
bool values_travel(const counted_rows& a, const counted_rows& b) {
  const dtype type = a.values.elements.type();
  return a.values.width == 1 && type == b.values.elements.type() && size_of(type) >= sizeof(u32);
}

/// Whether a side looks sorted, or has more keys than the first plan finds and yet few enough for a
/// dictionary. Either is cheaper to order alone.
bool is_better_alone(context& ctx, column_view keys) {
  if (!worth_a_probe(ctx, keys)) return false;
  const key_sample sample = probe(ctx, keys);
  return sample.ascending || (suits_dictionary(sample, ctx.thresholds()) &&
                              !shows_every_key(sample) && !has_small_range(sample));
}

void diff_by_grouping(context& ctx, const counted_rows& a, const counted_rows& b, join_kind join,
                      dtype result_type, result_table out, outcome& result) {
  const std::size_t rows = a.keys.rows.most + b.keys.rows.most;
  const u64 width = a.values.width;
  const auto key_bytes = static_cast<u32>(size_of(a.keys.view.type()));
  const auto value_bytes = static_cast<u32>(size_of(result_type));
  const bool drops = join != join_kind::outer;
  const std::size_t capacity = drops ? unlimited : out.keys.capacity();
  const buffer<std::byte> all_keys(ctx, drops ? rows * key_bytes : 0);
  const buffer<std::byte> all_values(ctx, drops ? rows * width * value_bytes : 0);
  const auto kept = zeroed<u64>(ctx, drops ? rows + 1 : 0);
  const auto overflows = zeroed<u8>(ctx, drops ? rows : 0);
  const join_notes notes{join, kept.data(), overflows.data()};
  grouping job{.keys = a.keys,
               .more_keys = b.keys,
               .distinct = drops ? all_keys.data() : out.keys.reserve(rows),
               .capacity = capacity};
  if (values_travel(a, b)) {
    job.values = a.values.elements.bytes();
    job.more_values = b.values.elements.bytes();
    job.fold = {{reduce_op::sum, result_type},
                a.values.elements.type(),
                drops ? all_values.data() : out.values.reserve(rows),
                notes};
    group(ctx, job, result.ref());
  } else {
    const buffer<u64> offsets(ctx, rows + 1);
    const buffer<std::byte> members(ctx, rows * index_width(rows));
    job.offsets = offsets.data();
    job.sorted = {members.data(), index_width(rows)};
    group(ctx, job, result.ref());
    ctx.note("fold-runs");
    const side_rule rule{a.values.elements,
                         b.values.elements,
                         a.keys.rows.most * width,
                         width,
                         notes,
                         result_type,
                         drops ? all_values.data() : out.values.reserve_after(result, rows)};
    const run_list groups{offsets.data(), result.rows(smaller(rows, capacity)), rows, job.sorted,
                          width};
    is_float(result_type) ? fold_runs(ctx, groups, fold_sides<float_sum>{rule}, result.ref())
                          : fold_runs(ctx, groups, fold_sides<wide_int>{rule}, result.ref());
  }
  if (!drops) return;
  running_totals(ctx, kept.data(), kept.size());
  each_row(ctx, kept.size(),
           keep_row{notes,
                    rows,
                    out.keys.capacity(),
                    {all_keys.data(), out.keys.reserve(a.keys.rows.most), key_bytes, 1},
                    {all_values.data(), out.values.reserve(a.keys.rows.most), value_bytes, width},
                    result.ref()});
}

}  // namespace

void diff(context& ctx, const counted_rows& a, const counted_rows& b, const diff_options& options,
          result_table out, outcome& result) {
  const dtype result_type = difference_type(a.values.elements.type(), b.values.elements.type());
  const bool sorted = options.order == input_order::sorted;
  const std::size_t rows = a.keys.rows.most + b.keys.rows.most;
  const auto merges = [&] {
    return rows >= ctx.thresholds().merged_rows &&
           (!values_travel(a, b) ||
            is_better_alone(ctx, (2 * a.keys.rows.most >= rows ? a : b).keys.view));
  };
  if (ctx.may_wait() && a.values.width == 1 && (sorted || merges())) {
    return result.set_rows(diff_by_merging(ctx, {a.keys.view, a.values.elements},
                                           {b.keys.view, b.values.elements}, options, result_type,
                                           out, result));
  }
  if (sorted) {
    if (const auto row = first_descent(ctx, a.keys.view)) fail_unsorted(*row, operand::first);
    if (const auto row = first_descent(ctx, b.keys.view)) fail_unsorted(*row, operand::second);
  }
  diff_by_grouping(ctx, a, b, options.join, result_type, out, result);
}

}  // namespace kvtool::detail::gpu
