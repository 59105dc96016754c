// The GPU's means to fold rows that are grouped already.
#include "cuda/fold/fold_groups.cuh"

#include "cuda/fold/sort_members.cuh"
#include "cuda/partition/grouping.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

struct count_run {
  __device__ void operator()(u64 run) const {
    for (u64 column = 0; column < list.width; ++column)
      out.put(run * list.width + column, list.starts[run + 1] - list.starts[run]);
  }

  run_list list;
  index_column out;
};

/// One column's codes, run by run and ascending within each.
struct sorted_codes {
  __device__ u64 operator[](u64 position) const {
    return values[rows[position] * list.width + column];
  }

  run_list list;
  key_reader values;
  index_column rows;
  u64 column;
};

struct take_quantile {
  __device__ void operator()(u64 run) const {
    const u64 first = codes.list.starts[run];
    const u64 end = codes.list.starts[run + 1];
    if (first == end) return;
    const quantile_place place(share, end - first);
    store(out, run * codes.list.width + codes.column,
          quantile_of_codes(place, codes.values.type, codes[first + place.lower],
                            codes[first + place.upper], codes[end - 1]));
  }

  sorted_codes codes;
  double share;
  std::byte* out;
};

struct mark_change {
  __device__ void operator()(u64 position) const {
    const bool has_next = position + 1 < codes.list.starts[codes.list.runs()];
    marks[position] = has_next && codes[position] != codes[position + 1] ? 1 : 0;
  }

  sorted_codes codes;
  u64* marks;
};

struct count_changes {
  __device__ void operator()(u64 run) const {
    const u64 first = list.starts[run];
    const u64 end = list.starts[run + 1];
    if (first != end) out[run * list.width] = 1 + before[end - 1] - before[first];
  }

  run_list list;
  const u64* before;
  u64* out;
};

struct group_folder {
  template <class Fold>
  void run(Fold fold) const {
    if constexpr (std::is_same_v<Fold, fold_floats> || std::is_same_v<Fold, fold_integers>) {
      if (extremes.least != nullptr || extremes.greatest != nullptr)
        return fold_runs(ctx, list, summary_fold<Fold>{on_device(fold), extremes}, outcome);
    }
    fold_runs(ctx, list, on_device(fold), outcome);
  }

  void count(std::byte* out) const { write_counts(ctx, list, {out}); }

  void quantile(double share, std::byte* out) const {
    each_sorted_column([&](const sorted_codes& codes) {
      each_row(ctx, list.runs, take_quantile{codes, share, out});
    });
  }

  void count_distinct(std::byte* out) const {
    each_sorted_column([&](const sorted_codes& codes) {
      const buffer<u64> changes(ctx, list.most_rows);
      each_row(ctx, changes.size(), mark_change{codes, changes.data()});
      running_totals(ctx, changes.data(), changes.size());
      each_row(ctx, list.runs, count_changes{list, changes.data(), typed<u64>(out) + codes.column});
    });
  }

  [[nodiscard]] buffer<double> doubles_for_results() const {
    return {ctx, list.runs.most * list.width};
  }

  template <class Work>
  void each_sorted_column(Work work) const {
    const u32 width = index_width(list.most_rows);
    const buffer<std::byte> rows(ctx, list.most_rows * width);
    for (u64 column = 0; column < list.width; ++column) {
      sort_members(ctx, list, member_order{values, column}, {rows.data(), width});
      work(sorted_codes{list, values, {rows.data(), width}, column});
    }
  }

  context& ctx;
  const run_list& list;
  column_view values;
  outcome_ref outcome;
  extreme_places extremes;
};

}  // namespace

void fold_groups(context& ctx, const run_list& groups, column_view values, const fold_spec& what,
                 std::byte* out, outcome_ref outcome, extreme_places extremes) {
  if (groups.runs.most == 0) return;
  ctx.note("fold-runs");
  group_folder folder{ctx, groups, values, outcome, extremes};
  fold_with(folder, what, {values, groups.width}, out);
}

void write_counts(context& ctx, const run_list& groups, index_column out) {
  each_row(ctx, groups.runs, count_run{groups, out});
}

void write_first_rows(context& ctx, const run_list& groups, index_column out) {
  if (groups.runs.most != 0)
    fold_runs(ctx, groups, on_device(fold_ends{nullptr, out.bytes, out.width, false}), {});
}

}  // namespace kvtool::detail::gpu
