#include "cuda/fold/fold_groups.cuh"

#include <kvtool/detail/rules/statistics.hpp>

#include "cuda/partition/grouping.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Finds a group's first or last element, and writes its value or, without values, its number.
struct fold_ends {
  using state = u64;
  static constexpr bool tries_plain_sums = false;

  [[nodiscard]] __device__ u64 read(u64 element) const { return last ? element : ~element; }
  __device__ static void add(state& best, u64 rank, u64 /*result*/) { best = larger(best, rank); }
  __device__ static state combine(state a, state b) { return larger(a, b); }
  [[nodiscard]] __device__ bool emit(u64 result, state best, u64 /*rows*/) const {
    const u64 element = read(best);
    store_bits(out, width, result, values != nullptr ? load_bits(values, width, element) : element);
    return true;
  }

  const std::byte* values;
  std::byte* out;
  u32 width;
  bool last;
};

/// The second pass of a standard deviation.
struct fold_deviations {
  using state = deviation_sums;
  static constexpr bool tries_plain_sums = false;

  [[nodiscard]] __device__ double read(u64 element) const { return values.number(element); }
  __device__ void add(state& sums, double value, u64 result) const {
    sums.add(value, means[result]);
  }
  __device__ static state combine(const state& a, const state& b) { return a + b; }
  [[nodiscard]] __device__ bool emit(u64 result, const state& sums, u64 rows) const {
    out[result] = sums.stddev(rows);
    return true;
  }

  value_reader values;
  const double* means;
  double* out;
};

struct count_run {
  __device__ void operator()(u64 run) const {
    for (u64 column = 0; column < list.width; ++column)
      out.put(run * list.width + column, list.starts[run + 1] - list.starts[run]);
  }

  run_list list;
  index_column out;
};

/// The run that has `position`, or the number of runs if they end before it.
__device__ u64 run_at(const run_list& list, u64 position) {
  return partition_point(u64{0}, list.runs(),
                         [&](u64 run) { return list.starts[run + 1] <= position; });
}

struct number_member {
  __device__ void operator()(u64 position) const {
    const u64 row = list.members[position];
    runs.put(row, run_at(list, position));
    if (rows.wanted()) rows.put(position, position);
  }

  run_list list;
  index_column runs;
  index_column rows;
};

struct copy_index {
  __device__ void operator()(u64 row) const { to.put(row, from[row]); }

  index_column from;
  index_column to;
};

struct code_value {
  __device__ void operator()(u64 position) const {
    const u64 run = runs[position] = run_at(list, position);
    if (run == list.runs()) {
      codes[position] = 0;
      return;
    }
    codes[position] =
        values[(list.members.wanted() ? list.members[position] : position) * list.width + column];
  }

  run_list list;
  key_reader values;
  u64 column;
  u64* codes;
  u64* runs;
};

/// One column's codes, run by run and ascending within each.
buffer<std::byte> sort_within_runs(context& ctx, const run_list& list, column_view values,
                                   u64 column) {
  const u64 rows = list.most_rows;
  const sorted_pairs<u64> by_value = [&] {
    const buffer<u64> codes(ctx, rows);
    const buffer<u64> runs(ctx, rows);
    each_row(ctx, rows, code_value{list, values, column, codes.data(), runs.data()});
    return radix_sort_pairs(ctx, codes.data(), {runs.data(), rows},
                            static_cast<int>(8 * size_of(values.type())));
  }();
  return radix_sort_pairs(ctx, typed<u64>(by_value.values().bytes()), {by_value.codes.data(), rows},
                          bit_width(list.runs.most))
      .value_bytes;
}

struct take_median {
  __device__ void operator()(u64 run) const {
    const u64* first = codes + list.starts[run];
    const u64 rows = list.starts[run + 1] - list.starts[run];
    out[run * list.width] = with_type(type, [&]<class Value>(Value) {
      const auto at = [&](u64 i) {
        return decode_key<Value>(static_cast<bits_t<sizeof(Value)>>(first[i]));
      };
      return median_of(at(lower_middle(rows)), at(upper_middle(rows)), at(rows - 1));
    });
  }

  run_list list;
  const u64* codes;
  dtype type;
  double* out;
};

struct mark_change {
  __device__ void operator()(u64 position) const {
    marks[position] = position + 1 < rows && codes[position] != codes[position + 1] ? 1 : 0;
  }

  const u64* codes;
  u64 rows;
  u64* marks;
};

struct count_changes {
  __device__ void operator()(u64 run) const {
    out[run * list.width] = 1 + before[list.starts[run + 1] - 1] - before[list.starts[run]];
  }

  run_list list;
  const u64* before;
  u64* out;
};

void fold_ranks(context& ctx, const run_list& list, column_view values, reduce_op op,
                std::byte* out) {
  std::optional<widened> reals;
  if (is_half(values.type())) values = reals.emplace(ctx, values).view();
  for (u64 column = 0; column < list.width; ++column) {
    const buffer<std::byte> sorted = sort_within_runs(ctx, list, values, column);
    const u64* codes = typed<u64>(sorted.data());
    if (op == reduce_op::median) {
      each_row(ctx, list.runs,
               take_median{list, codes, values.type(), typed<double>(out) + column});
      continue;
    }
    const buffer<u64> changes(ctx, list.most_rows);
    each_row(ctx, changes.size(), mark_change{codes, changes.size(), changes.data()});
    running_totals(ctx, changes.data(), changes.size());
    each_row(ctx, list.runs, count_changes{list, changes.data(), typed<u64>(out) + column});
  }
}

void fold_values(context& ctx, const run_list& list, column_view values, reduce_op op,
                 std::byte* out, outcome_ref outcome, extreme_places extremes = {}) {
  with_fold(op, values, out, [&]<class Fold>(Fold fold) {
    if constexpr (!std::is_same_v<Fold, fold_extremes>) {
      if (extremes.least != nullptr || extremes.greatest != nullptr)
        return fold_runs(ctx, list, summary_fold<Fold>{on_device(fold), extremes}, outcome);
    }
    fold_runs(ctx, list, on_device(fold), outcome);
  });
}

}  // namespace

void fold_groups(context& ctx, const run_list& groups, column_view values, reduce_op op,
                 std::byte* out, outcome_ref outcome, extreme_places extremes) {
  if (groups.runs.most == 0) return;
  ctx.note("fold-runs");
  switch (kind_of_reduction(op)) {
    case reduction_kind::tally: return write_counts(ctx, groups, {out});
    case reduction_kind::fold: return fold_values(ctx, groups, values, op, out, outcome, extremes);
    case reduction_kind::ranks: return fold_ranks(ctx, groups, values, op, out);
    case reduction_kind::position: {
      const auto width = static_cast<u32>(size_of(values.type()));
      return fold_runs(ctx, groups, fold_ends{values.bytes(), out, width, op == reduce_op::last},
                       outcome);
    }
    case reduction_kind::spread: break;
  }
  const buffer<double> means(ctx, groups.runs.most * groups.width);
  fold_values(ctx, groups, values, reduce_op::mean, means.bytes(), outcome);
  fold_runs(ctx, groups, fold_deviations{values, means.data(), typed<double>(out)}, outcome);
}

void fold_exact_sums(context& ctx, const run_list& groups, column_view values, std::byte* out) {
  with_exact_fold(values, out, [&](auto fold) { fold_runs(ctx, groups, on_device(fold), {}); });
}

void write_counts(context& ctx, const run_list& groups, index_column out) {
  each_row(ctx, groups.runs, count_run{groups, out});
}

void write_first_rows(context& ctx, const run_list& groups, index_column out) {
  if (groups.runs.most != 0)
    fold_runs(ctx, groups, fold_ends{nullptr, out.bytes, out.width, false}, {});
}

void write_inverse(context& ctx, const run_list& groups, index_column out) {
  each_row(ctx, groups.most_rows, number_member{groups, out, {}});
}

void write_stable_order(context& ctx, const run_list& groups, index_column out) {
  const u64 rows = groups.most_rows;
  const u32 width = index_width(rows);
  const buffer<u64> runs(ctx, rows);
  const buffer<std::byte> numbers(ctx, rows * width);
  each_row(ctx, rows, number_member{groups, {runs.bytes()}, {numbers.data(), width}});
  const sorted_pairs<u64> sorted = radix_sort_pairs(
      ctx, runs.data(), {width == sizeof(u32) ? dtype::u32 : dtype::u64, numbers.data(), rows},
      bit_width(groups.runs.most));
  each_row(ctx, rows, copy_index{{sorted.value_bytes.data(), width}, out});
}

}  // namespace kvtool::detail::gpu
