// The difference: order each side, then subtract along the merge path.
#include <kvtool/detail/fail.hpp>

#include "cuda/fold_runs.cuh"
#include "cuda/join.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/plan/limits.cuh"
#include "cuda/sort_pairs.cuh"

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
    if (!joined.repeats && a.type == b.type && a.width != sizeof(wide_int) &&
        (result != dtype::f32 || a.type == dtype::f32)) {
      switch (a.type) {
        case dtype::f64: return write_singles<double>(joined, overflow);
        case dtype::f32: return write_singles<float>(joined, overflow);
        case dtype::i64: return write_singles<std::int64_t>(joined, overflow);
        case dtype::i32: return write_singles<std::int32_t>(joined, overflow);
        default: break;
      }
    }
    subtract_any(*this, joined, overflow);
  }

  /// With one row a side at most and a known type, several rows' loads can be in flight.
  template <class Value, class Code>
  __device__ void write_singles(const joined_tile<Code>& joined, lowest_report& overflow) const {
    constexpr u32 together = 4;
    const Value* a_values = reinterpret_cast<const Value*>(a.bytes) + joined.tile.from.a;
    const Value* b_values =
        reinterpret_cast<const Value*>(b.bytes) + joined.tile.from.b - joined.tile.a_size;
    auto* results = reinterpret_cast<difference_t<Value>*>(out) + joined.first;
    for (u32 first = threadIdx.x; first < joined.rows; first += together * merge_threads) {
      Value left[together];
      Value right[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 row = first + i * merge_threads;
        const merge_head head = row < joined.rows ? joined.heads[row] : merge_head{~0U};
        left[i] = head.a() != merge_head::absent ? __ldcs(a_values + head.a()) : 0;
        right[i] = head.b() != merge_head::absent ? __ldcs(b_values + head.b()) : 0;
      }
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        const u32 row = first + i * merge_threads;
        if (row >= joined.rows) break;
        if constexpr (std::is_floating_point_v<Value>) {
          results[row] = canonical_float(left[i] - right[i]);
        } else {
          const wide_int exact = wide_int{left[i]} - right[i];
          results[row] = static_cast<std::int64_t>(exact);
          if (!fits<std::int64_t>(exact)) overflow.report(joined.first + row);
        }
      }
    }
  }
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
      fold_runs(ctx, list, fold_floats{side.values(), totals.data()});
      values = column_view(dtype::f64, totals.data(), size);
    } else {
      totals = buffer<std::byte>(ctx, size * sizeof(wide_int));
      fold_runs(ctx, list,
                fold_integers{side.values(), totals.data(), fold_integers::result::wide_sum});
      values = value_reader(typed<wide_int>(totals.data()));
    }
  }

  [[nodiscard]] key_span<Code> keys() const { return {codes.data(), size}; }

  buffer<Code> codes;
  buffer<std::byte> totals;
  std::size_t size = 0;
  value_reader values;
};

/// Subtracts rows of both sides that were sorted together, stably, with their row numbers.
struct subtract_mingled {
  template <class Code>
  __device__ void write(const joined_tile<Code>& joined, lowest_report& overflow) const {
    for (u32 row = threadIdx.x; row < joined.rows; row += merge_threads) {
      const row_range both = joined.tile.a_rows(joined.heads[row]);
      u32 from_a = 0;
      while (from_a < both.size && origins[both.first + from_a] < a_rows) ++from_a;
      if (!values.put(joined.first + row, {both.first, from_a},
                      {both.first + from_a, both.size - from_a})) {
        overflow.report(joined.first + row);
      }
    }
  }

  subtraction values;
  const u32* origins;
  u32 a_rows;
};

template <class Code>
struct concatenate_row {
  __device__ void operator()(u64 row) const {
    codes[row] = static_cast<Code>(row < a_rows ? a[row] : b[row - a_rows]);
    origins[row] = static_cast<u32>(row);
  }

  key_reader a;
  key_reader b;
  u64 a_rows;
  Code* codes;
  u32* origins;
};

struct gather_value {
  __device__ void operator()(u64 row) const {
    const u32 origin = origins[row];
    store_bits(out, a.width, row,
               origin < a_rows ? load_bits(a.bytes, a.width, origin)
                               : load_bits(b.bytes, b.width, origin - a_rows));
  }

  value_reader a;
  value_reader b;
  const u32* origins;
  u32 a_rows;
  std::byte* out;
};

/// At sizes where a sort's time is its launches, one sort of both sides beats one of each.
bool suits_one_sort(const context& ctx, table_view a, table_view b, const diff_options& options) {
  return options.order == input_order::any && options.join == join_kind::outer &&
         a.values.type() == b.values.type() &&
         smaller(a.keys.size(), b.keys.size()) > one_block_rows(ctx) &&
         a.keys.size() + b.keys.size() <= ctx.thresholds().probe_rows / 4;
}

template <class Code>
chain_outcome subtract_after_one_sort(context& ctx, table_view a, table_view b,
                                      key_writer<Code> keys, subtraction values) {
  ctx.note("radix-sort");
  const auto a_rows = static_cast<u32>(a.keys.size());
  const std::size_t rows = a_rows + b.keys.size();
  const buffer<Code> codes(ctx, rows);
  const buffer<u32> numbers(ctx, rows);
  each_row(ctx, rows, concatenate_row<Code>{a.keys, b.keys, a_rows, codes.data(), numbers.data()});
  const auto sorted =
      radix_sort_pairs<Code>(ctx, {codes.data(), rows}, column_view(numbers.data(), rows));
  const u32* origins = typed<u32>(sorted.values().bytes());
  const buffer<std::byte> mingled(ctx, rows * values.a.width);
  each_row(ctx, rows, gather_value{a.values, b.values, origins, a_rows, mingled.data()});
  values.a.bytes = values.b.bytes = mingled.data();
  ctx.note("merge-path");
  return join_sorted<Code>(ctx, sorted.keys(), {nullptr, 0}, join_kind::outer, keys,
                           subtract_mingled{values, origins, a_rows});
}

template <class Code>
chain_outcome subtract_ordered(context& ctx, table_view a, table_view b,
                               const diff_options& options, key_writer<Code> keys,
                               subtract_values values) {
  const ordered_rows<Code> left(ctx, {ctx, a.keys, options.order}, a.values);
  const ordered_rows<Code> right(ctx, {ctx, b.keys, options.order}, b.values);
  values.a = left.values();
  values.b = right.values();
  ctx.note("merge-path");
  const chain_outcome outcome =
      join_sorted(ctx, left.keys(), right.keys(), options.join, keys, values);
  if (!outcome.defect.any()) return outcome;
  ctx.note("fold-runs");
  const totalled_side<Code> left_totals(ctx, left, operand::first);
  const totalled_side<Code> right_totals(ctx, right, operand::second);
  values.a = left_totals.values;
  values.b = right_totals.values;
  return join_sorted(ctx, left_totals.keys(), right_totals.keys(), options.join, keys, values);
}

template <class Code>
std::size_t diff_with(context& ctx, table_view a, table_view b, const diff_options& options,
                      table_sink out) {
  const std::size_t most_rows =
      a.keys.size() + (options.join == join_kind::outer ? b.keys.size() : 0);
  const key_writer<Code> keys(out.keys.reserve(most_rows), a.keys.type());
  const subtraction values{a.values, b.values, difference_type(a.values.type(), b.values.type()),
                           out.values.reserve(most_rows)};

  chain_outcome outcome{};
  const bool one_sort = suits_one_sort(ctx, a, b, options);
  if (one_sort) outcome = subtract_after_one_sort(ctx, a, b, keys, values);
  if (!one_sort || outcome.defect.any())
    outcome = subtract_ordered(ctx, a, b, options, keys, {values});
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
