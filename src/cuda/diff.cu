// The difference: order each side, then subtract along the merge path.
#include <kvtool/detail/fail.hpp>

#include "cuda/fold_runs.cuh"
#include "cuda/merge_path.cuh"
#include "cuda/operations.cuh"
#include "cuda/sort_pairs.cuh"

namespace kvtool::detail::gpu {
namespace {

struct subtract_values : subtraction {
  __device__ void prefetch(row_range in_a, row_range in_b) const {
    gpu::prefetch(a.bytes + in_a.first * a.width, in_a.size * a.width);
    gpu::prefetch(b.bytes + in_b.first * b.width, in_b.size * b.width);
  }
};

struct total_floats {
  using state = float_sum;
  [[nodiscard]] __device__ state read(u64 row) const { return float_sum(values.real(row)); }
  __device__ static state combine(state a, state b) { return a + b; }
  __device__ void emit(u64 run, state sum, u64 /*rows*/) const { totals[run] = sum.value(); }

  value_reader values;
  double* totals;
};

struct total_integers {
  using state = wide_int;
  [[nodiscard]] __device__ state read(u64 row) const { return values.integer(row); }
  __device__ static state combine(state a, state b) { return a + b; }
  __device__ void emit(u64 run, state sum, u64 /*rows*/) const { totals[run] = sum; }

  value_reader values;
  wide_int* totals;
};

/// One side with each key once, beside the total of its values.
template <class Code>
struct totalled_side {
  totalled_side(context& ctx, const ordered_rows<Code>& side, operand which)
      : codes(ctx, side.keys().size) {
    const std::size_t rows = side.keys().size;
    const buffer<u64> starts(ctx, rows + 1);
    const runs_found runs = find_runs(
        ctx, side.keys(), {{codes.bytes(), dtype_of<Code>()}, starts.data()}, run_number::start);
    if (runs.descent) fail_unsorted(*runs.descent, which);
    size = runs.rows;
    const run_list list{starts.data(), size, rows};
    if (is_float(side.values().type())) {
      totals = buffer<std::byte>(ctx, size * sizeof(double));
      fold_runs(ctx, list, total_floats{side.values(), typed<double>(totals.data())});
      values = column_view(dtype::f64, totals.data(), size);
    } else {
      totals = buffer<std::byte>(ctx, size * sizeof(wide_int));
      fold_runs(ctx, list, total_integers{side.values(), typed<wide_int>(totals.data())});
      values = value_reader(typed<wide_int>(totals.data()));
    }
  }

  [[nodiscard]] key_span<Code> keys() const { return {codes.data(), size}; }

  buffer<Code> codes;
  buffer<std::byte> totals;
  std::size_t size = 0;
  value_reader values;
};

template <class Code>
std::size_t diff_with(context& ctx, table_view a, table_view b, const diff_options& options,
                      table_sink out) {
  const ordered_rows<Code> left(ctx, a, options.order);
  const ordered_rows<Code> right(ctx, b, options.order);
  const std::size_t most_rows = a.keys.size() + (options.join == join_kind::outer ? b.keys.size() : 0);
  const key_writer<Code> keys(out.keys.reserve(most_rows), a.keys.type());
  subtract_values values{{left.values(), right.values(),
                          difference_type(a.values.type(), b.values.type()),
                          out.values.reserve(most_rows)}};

  ctx.note("merge-path");
  chain_outcome outcome = join_sorted(ctx, left.keys(), right.keys(), options.join, keys, values);
  if (outcome.defect.any()) {
    ctx.note("fold-runs");
    const totalled_side<Code> left_totals(ctx, left, operand::first);
    const totalled_side<Code> right_totals(ctx, right, operand::second);
    values.a = left_totals.values;
    values.b = right_totals.values;
    outcome = join_sorted(ctx, left_totals.keys(), right_totals.keys(), options.join, keys, values);
  }
  if (outcome.overflow.any()) {
    const column_view written(a.keys.type(), keys.bytes, outcome.rows);
    fail_result_overflow(describe_row(ctx, written, outcome.overflow.value()), dtype::i64);
  }
  return outcome.rows;
}

}  // namespace

std::size_t diff(context& ctx, table_view a, table_view b, const diff_options& options,
                 table_sink out) {
  if (a.keys.empty() && b.keys.empty()) return 0;
  return with_word(a.keys.type(),
                   [&]<class Code>(Code) { return diff_with<Code>(ctx, a, b, options, out); });
}

}  // namespace kvtool::detail::gpu
