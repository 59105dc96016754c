// The difference: group the rows of both sides together, and fold each group with a sign.
#include <kvtool/detail/fail.hpp>

#include "cuda/fold/fold_runs.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/sorted/sorted_diff.cuh"

namespace kvtool::detail::gpu {
namespace {

/// What a join that drops keys notes of each, for `keep_row`.
struct join_notes {
  u64* kept;
  u8* overflows;
};

/// `Sum` is float_sum or wide_int. Elements of the second side follow those of the first.
template <class Sum>
struct fold_sides {
  static constexpr bool reals = std::is_same_v<Sum, float_sum>;
  static constexpr bool tries_plain_sums = reals;

  struct operand {
    std::conditional_t<reals, double, wide_int> value;
    bool in_a;
  };
  struct state {
    Sum a;
    Sum b;
    u64 in_a;
    u64 in_b;
  };

  /// Where each side's plain sum is exact, so is their difference, which is all that is kept.
  struct plain {
    __device__ void add(operand added) {
      difference.add(added.in_a ? added.value : -added.value);
      sides |= added.in_a ? 1 : 2;
    }
    __device__ friend plain operator+(plain x, plain y) {
      return {x.difference + y.difference, x.sides | y.sides};
    }
    [[nodiscard]] __device__ bool is_exact(u64 rows) const { return difference.is_exact(rows); }

    plain_sum difference;
    u64 sides;
  };

  [[nodiscard]] __device__ operand read(u64 element) const {
    const bool in_a = element < a_elements;
    value_reader side = in_a ? a : b;
    if constexpr (reals) {
      return {side.real(in_a ? element : element - a_elements), in_a};
    } else {
      return {side.integer(in_a ? element : element - a_elements), in_a};
    }
  }

  __device__ static void add(state& total, operand added, u64 /*result*/) {
    // Adding zero to the other side changes nothing, and costs less than lanes that diverge.
    if constexpr (reals) {
      total.a.add(added.in_a ? added.value : 0);
      total.b.add(added.in_a ? 0 : added.value);
    } else {
      total.a += added.in_a ? added.value : -added.value;
    }
    total.in_a |= added.in_a ? 1 : 0;
    total.in_b |= added.in_a ? 0 : 1;
  }

  __device__ static state combine(const state& x, const state& y) {
    return {x.a + y.a, x.b + y.b, x.in_a | y.in_a, x.in_b | y.in_b};
  }

  [[nodiscard]] __device__ bool suits_plain_sums() const {
    return larger(a.width, b.width) <= sizeof(float);
  }
  [[nodiscard]] __device__ bool has_f32() const {
    return a.type == dtype::f32 && b.type == dtype::f32;
  }
  [[nodiscard]] __device__ operand read_f32(u64 element) const {
    const bool in_a = element < a_elements;
    return {load<float>(in_a ? a.bytes : b.bytes, in_a ? element : element - a_elements), in_a};
  }
  __device__ void emit_plain(u64 element, plain total, u64 /*rows*/) const {
    store_real(out, result, element, total.difference.sum);
    note(element, (total.sides & 1) != 0, (total.sides & 2) != 0, true);
  }

  [[nodiscard]] __device__ bool emit(u64 element, const state& total, u64 /*rows*/) const {
    bool fit = true;
    if constexpr (reals) {
      store_real(out, result, element, total.a.value() - total.b.value());
    } else {
      store(out, element, static_cast<std::int64_t>(total.a));
      fit = fits<std::int64_t>(total.a);
    }
    note(element, total.in_a != 0, total.in_b != 0, fit);
    return fit || notes.kept != nullptr;
  }

  __device__ void note(u64 element, bool in_a, bool in_b, bool fit) const {
    if (notes.kept == nullptr || !join_keeps(join, in_a, in_b)) return;
    notes.kept[element / width] = 1;
    if (!fit) notes.overflows[element / width] = 1;
  }

  value_reader a;
  value_reader b;
  u64 a_elements;
  u64 width;
  join_kind join;
  join_notes notes;
  dtype result;
  std::byte* out;
};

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
  const buffer<u64> offsets(ctx, rows + 1);
  const buffer<std::byte> members(ctx, rows * index_width(rows));
  const grouping job{.keys = a.keys,
                     .more_keys = b.keys,
                     .distinct = drops ? all_keys.data() : out.keys.reserve(rows),
                     .capacity = capacity,
                     .offsets = offsets.data(),
                     .sorted = {members.data(), index_width(rows)}};
  group(ctx, job, result.ref());

  const join_notes notes{kept.data(), overflows.data()};
  std::byte* differences = drops ? all_values.data() : out.values.reserve_after(result, rows);
  const run_list groups{offsets.data(), result.rows(smaller(rows, capacity)), rows, job.sorted,
                        width};
  const auto subtract = [&]<class Sum>(Sum) {
    fold_runs(ctx, groups,
              fold_sides<Sum>{a.values.elements, b.values.elements, a.keys.rows.most * width, width,
                              join, notes, result_type, differences},
              result.ref());
  };
  ctx.note("fold-runs");
  if (is_float(result_type)) {
    subtract(float_sum{});
  } else {
    subtract(wide_int{});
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
  if (ctx.may_wait() && a.values.width == 1 && (sorted || rows >= ctx.thresholds().merged_rows)) {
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
