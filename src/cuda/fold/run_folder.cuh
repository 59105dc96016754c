// What the kernels that fold runs share: the runs, the ways to read one, and the list of chunks.
//
// The folds have the form of device_folds.cuh. Elements are numbered row by row.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include "cuda/fold/device_folds.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 fold_threads = 256;

struct run_list {
  [[nodiscard]] __device__ u64 row_at(u64 position) const {
    return members.wanted() ? members[position] : position;
  }

  /// One more than there are runs: the last is the number of rows.
  const u64* starts;
  row_count runs;
  u64 most_rows;
  /// The row of values at each position. Without it they are in order already.
  index_column members = {};
  /// Values in a row.
  u64 width = 1;
  /// A word that is zero, which saves one fold a launch.
  u64* spare_zero = nullptr;
};

/// Positions from `first` on, of one run.
struct run_chunk {
  u64 run;
  u64 first;
};

template <class Fold>
struct run_folder {
  using state = typename Fold::state;

  /// Calls `take(read(element))` for one column of the positions first, first + stride, ... below
  /// `last`.
  template <u32 Together, class Read, class Take>
  __device__ void visit(u64 column, u64 first, u64 last, u32 stride, Read read, Take take) const {
    const auto rows = static_cast<u32>(larger(first, last) - first);
    for (u32 at = 0; at < rows; at += Together * stride) {
      u64 elements[Together];
      decltype(read(0)) operands[Together];
      const auto find_rows = [&](auto row_of) {
#pragma unroll
        for (u32 i = 0; i < Together; ++i)
          elements[i] = row_of(first + smaller(at + i * stride, rows - 1));
      };
      if (!list.members.wanted()) {
        find_rows([](u64 position) { return position; });
      } else {
        with_width(list.members.width, [&]<class Word>(Word) {
          find_rows([&](u64 position) { return load<Word>(list.members.bytes, position); });
        });
      }
#pragma unroll
      for (u32 i = 0; i < Together; ++i) operands[i] = read(elements[i] * list.width + column);
#pragma unroll
      for (u32 i = 0; i < Together; ++i) {
        if (at + i * stride < rows) take(operands[i]);
      }
    }
  }

  /// A branch on the values' type between two reads would keep them from being in flight together.
  template <u32 Together>
  [[nodiscard]] __device__ auto add_plainly(u64 column, u64 first, u64 last, u32 stride) const {
    typename Fold::plain total{};
    const auto add = [&](auto operand) { total.add(operand); };
    if (fold.has_f32()) {
      visit<Together>(column, first, last, stride, [&](u64 at) { return fold.read_f32(at); }, add);
    } else {
      visit<2>(column, first, last, stride, [&](u64 at) { return fold.read(at); }, add);
    }
    return total;
  }

  [[nodiscard]] __device__ state add_up(u64 run, u64 column, u64 first, u64 last,
                                        u32 stride) const {
    state total{};
    const auto add = [&](auto operand) { fold.add(total, operand, run * list.width + column); };
    if constexpr (std::is_base_of_v<fold_extremes, Fold>) {
      if (fold.has_f32()) {
        visit<4>(column, first, last, stride, [&](u64 at) { return fold.read_single(at); }, add);
        return total;
      }
    }
    visit<4>(column, first, last, stride, [&](u64 at) { return fold.read(at); }, add);
    return total;
  }

  __device__ void emit(u64 run, u64 column, const state& total, u64 rows) const {
    if (!fold.emit(run * list.width + column, total, rows))
      outcome.report(async::fault::overflow, run);
  }

  /// Out of line, since a plain sum of floats nearly always makes it needless.
  __device__ __noinline__ void fold_alone(u64 run, u64 column, u64 first, u64 last) const {
    emit(run, column, add_up(run, column, first, last, 1), last - first);
  }

  __device__ void list_chunks(u64 run, u64 first, u64 last) const {
    const u64 count = ((last - first - 1) >> chunk_bits) + 1;
    // Atomics on one word take turns, so the lanes that are here together make one.
    const auto lanes = cooperative_groups::coalesced_threads();
    const u64 through = cooperative_groups::inclusive_scan(lanes, count);
    const u32 leader = lanes.size() - 1;
    const u64 before = lanes.thread_rank() == leader ? atomic_add(listed, through) : 0;
    run_chunk* mine = chunks + lanes.shfl(before, leader) + (through - count);
    for (u64 i = 0; i < count; ++i) mine[i] = {run, first + (i << chunk_bits)};
    for (u32 i = 0; i < column_blocks && count > 1; ++i)
      arrivals[(first >> chunk_bits) * column_blocks + i] = 0;
  }

  /// Where the partial results of the chunk at `position` are. A run's first chunk may start in the
  /// same stretch as the last chunk of the run before.
  [[nodiscard]] __device__ state* partials_at(u64 position, bool is_first) const {
    return partials + (2 * (position >> chunk_bits) + (is_first ? 1 : 0)) * list.width;
  }

  Fold fold;
  run_list list;
  /// A run with more rows is long.
  u32 short_rows;
  u32 chunk_bits;
  /// A warp takes this many columns side by side, as a power of two.
  u32 column_bits;
  u32 column_blocks;
  u64* listed;
  run_chunk* chunks;
  state* partials;
  /// For each run of several chunks and each block of columns, the chunks that are done.
  u32* arrivals;
  outcome_ref outcome;
};

}  // namespace kvtool::detail::gpu
