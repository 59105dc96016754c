#include "cuda/sorted/sorted_diff.cuh"

#include <kvtool/detail/fail.hpp>

#include "cuda/counters/probed_histogram.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/plan/probe.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/sorted/join.cuh"

namespace kvtool::detail::gpu {
namespace {

template <class Code>
__device__ __noinline__ void subtract_any(subtraction values, joined_tile<Code> joined,
                                          lowest_report& overflow) {
  for (u32 row = threadIdx.x; row < joined.rows; row += merge_threads) {
    const merge_head head = joined.heads[row];
    if (!values.put(joined.first + row, joined.tile.a_rows(head), joined.tile.b_rows(head))) {
      overflow.report(joined.first + row);
    }
  }
}

struct subtract_values : subtraction {
  template <class Code>
  __device__ void write(const joined_tile<Code>& joined, lowest_report& overflow) const {
    if (!joined.repeats && a.type == b.type && a.width != sizeof(wide_int)) {
      switch (a.type) {
        case dtype::f64:
          if (result == dtype::f32) return write_singles<double, float>(joined, overflow);
          if (result == dtype::f64) return write_singles<double>(joined, overflow);
          break;
        case dtype::f32: return write_singles<float>(joined, overflow);
        case dtype::i64: return write_singles<std::int64_t>(joined, overflow);
        case dtype::i32: return write_singles<std::int32_t>(joined, overflow);
        default: break;
      }
    }
    subtract_any(*this, joined, overflow);
  }

  /// With one row a side at most and a known type, several rows' loads can be in flight.
  template <class Value, class Result = difference_t<Value>, class Code>
  __device__ void write_singles(const joined_tile<Code>& joined, lowest_report& overflow) const {
    constexpr u32 together = 4;
    const Value* a_values = reinterpret_cast<const Value*>(a.bytes) + joined.tile.from.a;
    const Value* b_values =
        reinterpret_cast<const Value*>(b.bytes) + joined.tile.from.b - joined.tile.a_size;
    auto* results = reinterpret_cast<Result*>(out) + joined.first;
    for (u32 first = threadIdx.x; first < joined.rows; first += together * merge_threads) {
      Value left[together];
      Value right[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 row = first + i * merge_threads;
        const merge_head head = row < joined.rows ? joined.heads[row] : merge_head{~0U};
        left[i] = head.a() != merge_head::absent ? load_once(a_values + head.a()) : 0;
        right[i] = head.b() != merge_head::absent ? load_once(b_values + head.b()) : 0;
      }
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 row = first + i * merge_threads;
        if (row >= joined.rows) break;
        if constexpr (std::is_floating_point_v<Value>) {
          results[row] = canonical_float(static_cast<Result>(left[i] - right[i]));
        } else {
          const wide_int exact = wide_int{left[i]} - right[i];
          results[row] = static_cast<std::int64_t>(exact);
          if (!fits<std::int64_t>(exact)) overflow.report(joined.first + row);
        }
      }
    }
  }
};

/// One side in key order.
class ordered_side {
 public:
  /// A claim that it is sorted is checked later, by the join or by `add_up`.
  ordered_side(context& ctx, table_view rows, input_order order, operand which)
      : ctx_(ctx),
        rows_(rows),
        which_(which),
        distinct_(ctx, rows.keys.type()),
        sums_(ctx, dtype::f64) {
    values_ = rows.values;
    if (order == input_order::sorted || rows.keys.size() < 2) return;
    if (worth_a_probe(ctx, rows.keys) && probe(ctx, rows.keys).ascending &&
        !first_descent(ctx, rows.keys)) {
      ctx.note("already-sorted");
      return;
    }
    outcome found(ctx);
    if (is_float(rows.values.type())) {
      reduce(ctx, {rows.keys, rows.values}, reduce_op::sum, input_order::any,
             {distinct_.rows, sums_.rows}, found);
      const std::size_t size = found.wait();
      rows_ = {distinct_.memory.view(size), sums_.memory.view(size)};
      values_ = rows_.values;
      return;
    }
    grouped_.emplace(ctx, counted_rows{rows.keys, rows.values}, true, distinct_.rows, found);
    take_groups(found);
  }

  template <class Code>
  [[nodiscard]] key_span<Code> keys() const {
    return key_span<Code>(rows_.keys);
  }
  [[nodiscard]] value_reader values() const { return values_; }

  /// Leaves each key once, beside the total of its values.
  void add_up() {
    if (distinct_.rows.written() != nullptr || rows_.keys.empty()) return;
    outcome found(ctx_);
    auto runs = grouped_rows::in_order(ctx_, {rows_.keys, rows_.values}, distinct_.rows, found);
    if (const u64* descent = std::get_if<u64>(&runs)) fail_unsorted(*descent, which_);
    grouped_.emplace(std::get<grouped_rows>(std::move(runs)));
    take_groups(found);
  }

 private:
  void take_groups(outcome& found) {
    const std::size_t size = found.wait();
    const run_list groups = grouped_->groups(found);
    const column_view values = grouped_->values();
    values_ = values;
    rows_.keys = {rows_.keys.type(), distinct_.rows.written(), size};
    if (size == values.size() && !groups.members.wanted()) return;
    if (is_float(values.type())) {
      totals_ = buffer<std::byte>(ctx_, size * sizeof(double));
      fold_groups(ctx_, groups, values, reduce_op::sum, totals_.data(), {});
      values_ = column_view(dtype::f64, totals_.data(), size);
    } else {
      totals_ = buffer<std::byte>(ctx_, size * sizeof(wide_int));
      fold_spec exact(reduce_op::sum);
      exact.unrounded = true;
      fold_groups(ctx_, groups, values, exact, totals_.data(), {});
      values_ = value_reader(typed<wide_int>(totals_.data()));
    }
  }

  context& ctx_;
  table_view rows_;
  operand which_;
  value_reader values_;
  scratch_column distinct_;
  scratch_column sums_;
  std::optional<grouped_rows> grouped_;
  buffer<std::byte> totals_;
};

struct report_overflow {
  __device__ void operator()(u64 /*only*/) const {
    outcome.clear();
    outcome.report(async::fault::overflow, row);
  }

  outcome_ref outcome;
  u64 row;
};

}  // namespace

std::size_t diff_by_merging(context& ctx, table_view a, table_view b, const diff_options& options,
                            dtype result_type, result_table out, outcome& result) {
  ordered_side left(ctx, a, options.order, operand::first);
  ordered_side right(ctx, b, options.order, operand::second);
  const std::size_t most_rows =
      left.keys<u32>().size + (options.join == join_kind::outer ? right.keys<u32>().size : 0);
  std::byte* keys = out.keys.reserve(most_rows);
  std::byte* values = out.values.reserve(most_rows);
  const auto join = [&] {
    return with_word(a.keys.type(), [&]<class Code>(Code) {
      return join_sorted(ctx, left.keys<Code>(), right.keys<Code>(), options.join,
                         key_writer<Code>(keys, a.keys.type()),
                         subtract_values{{left.values(), right.values(), result_type, values}});
    });
  };
  ctx.note("merge-path");
  chain_outcome joined = join();
  if (joined.defect.any()) {
    left.add_up();
    right.add_up();
    joined = join();
  }
  if (joined.overflow.any())
    each_row(ctx, 1, report_overflow{result.ref(), joined.overflow.value()});
  return joined.rows;
}

}  // namespace kvtool::detail::gpu
