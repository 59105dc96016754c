// Folds the values of each run of rows in key order, with the work spread evenly whatever the runs'
// lengths. A thread folds one column of a short run. It lists a long run in chunks, which a second
// kernel gives a warp each; the warp that finishes last adds up their partial results.
//
// The folds have the form of device_folds.cuh. Elements are numbered row by row.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include <algorithm>

#include "cuda/fold/device_folds.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 fold_threads = 256;

struct run_list {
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

  [[nodiscard]] __device__ u64 row_at(u64 position) const {
    return list.members.wanted() ? list.members[position] : position;
  }

  [[nodiscard]] __device__ state add_up(u64 run, u64 column, u64 first, u64 last,
                                        u32 stride) const {
    state total{};
    visit<4>(
        column, first, last, stride, [&](u64 at) { return fold.read(at); },
        [&](auto operand) { fold.add(total, operand, run * list.width + column); });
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

__device__ inline u64 quotient(u64 a, u64 b) {
  return (a | b) >> 32 == 0 ? static_cast<u32>(a) / static_cast<u32>(b) : a / b;
}

template <class Fold>
__global__ __launch_bounds__(fold_threads, 4) void fold_short_runs_kernel(
    const __grid_constant__ run_folder<Fold> job) {
  follow_previous_kernel();
  const u64 width = job.list.width;
  const u64 results = job.list.runs() * width;
  for (u64 result = grid_thread(); result < results; result += u64{gridDim.x} * fold_threads) {
    const u64 run = width == 1 ? result : quotient(result, width);
    const u64 column = result - run * width;
    const u64 first = job.list.starts[run];
    const u64 last = job.list.starts[run + 1];
    if (last - first > job.short_rows) {
      if (column == 0) job.list_chunks(run, first, last);
    } else if constexpr (Fold::tries_plain_sums) {
      typename Fold::plain plain{};
      if (last - first == 1) {
        plain.add(job.fold.read(job.row_at(first) * width + column));
      } else if (job.fold.suits_plain_sums()) {
        plain = job.template add_plainly<4>(column, first, last, 1);
      }
      if (last - first == 1 || (job.fold.suits_plain_sums() && plain.is_exact(last - first))) {
        job.fold.emit_plain(result, plain, last - first);
      } else {
        job.fold_alone(run, column, first, last);
      }
    } else {
      job.emit(run, column, job.add_up(run, column, first, last, 1), last - first);
    }
  }
}

inline constexpr u32 wide_columns = 4;

/// The same for wide rows of f32. A thread takes several columns, so that more bytes follow from
/// each wait for a run's bounds and members.
template <class Fold>
__global__ __launch_bounds__(fold_threads, 4) void sum_short_wide_runs_kernel(
    const __grid_constant__ run_folder<Fold> job) {
  follow_previous_kernel();
  constexpr u32 together = 2;
  const u64 width = job.list.width;
  const u64 threads = divide_up(width, wide_columns);
  const u64 tasks = job.list.runs() * threads;
  for (u64 task = grid_thread(); task < tasks; task += u64{gridDim.x} * fold_threads) {
    const u64 run = quotient(task, threads);
    const u64 own = task - run * threads;
    const u64 first = job.list.starts[run];
    const u64 last = job.list.starts[run + 1];
    if (last - first > job.short_rows) {
      if (own == 0) job.list_chunks(run, first, last);
      continue;
    }
    typename Fold::plain totals[wide_columns] = {};
    for (u64 at = first; at < last; at += together) {
      u64 rows[together];
      float values[together][wide_columns];
#pragma unroll
      for (u32 i = 0; i < together; ++i) rows[i] = job.row_at(smaller(at + i, last - 1)) * width;
#pragma unroll
      for (u32 i = 0; i < together * wide_columns; ++i) {
        values[i / wide_columns][i % wide_columns] = job.fold.read_f32(
            rows[i / wide_columns] + smaller(own + i % wide_columns * threads, width - 1));
      }
#pragma unroll
      for (u32 i = 0; i < together * wide_columns; ++i) {
        if (at + i / wide_columns < last)
          totals[i % wide_columns].add(values[i / wide_columns][i % wide_columns]);
      }
    }
    u32 inexact = 0;
#pragma unroll
    for (u32 i = 0; i < wide_columns; ++i) {
      if (own + i * threads >= width) break;
      if (totals[i].is_exact(last - first)) {
        job.fold.emit_plain(run * width + own + i * threads, totals[i], last - first);
      } else {
        inexact |= 1U << i;
      }
    }
    for (; inexact != 0; inexact &= inexact - 1)
      job.fold_alone(run, own + (__ffs(static_cast<int>(inexact)) - 1) * threads, first, last);
  }
}

/// A warp's work on one chunk. Its lanes lie across up to 32 columns, and the rest across rows.
template <class Fold>
class chunk_folder {
  using state = typename Fold::state;
  static constexpr bool sums_floats = Fold::tries_plain_sums && std::is_base_of_v<float_sum, state>;

 public:
  __device__ chunk_folder(const run_folder<Fold>& job, run_chunk chunk, u64 block)
      : job_(job),
        chunk_(chunk),
        block_(block),
        row_lane_(lane() >> job.column_bits),
        start_(job.list.starts[chunk.run]),
        end_(job.list.starts[chunk.run + 1]) {
    const u64 wanted = block * warp_lanes + (lane() & ((1U << job.column_bits) - 1));
    column_ = smaller(wanted, job.list.width - 1);
    writes_ = row_lane_ == 0 && wanted == column_;
  }

  __device__ void fold() const {
    const bool alone = end_ - start_ <= chunk_rows();
    const u64 last = smaller(end_, chunk_.first + chunk_rows());
    state total{};
    bool done = false;
    if constexpr (Fold::tries_plain_sums) {
      if ((alone || sums_floats) && job_.fold.suits_plain_sums()) {
        auto plain =
            job_.template add_plainly<8>(column_, chunk_.first + row_lane_, last, row_lanes());
        plain = across_rows(plain, [](auto a, auto b) { return a + b; });
        done = __all_sync(all_lanes, plain.is_exact(last - chunk_.first)) != 0;
        if (done && alone) {
          if (writes_)
            job_.fold.emit_plain(chunk_.run * job_.list.width + column_, plain, end_ - start_);
          return;
        }
        if constexpr (sums_floats) {
          if (done) total = Fold::state_of(plain);
        }
      }
    }
    if (!done)
      total =
          combined(job_.add_up(chunk_.run, column_, chunk_.first + row_lane_, last, row_lanes()));
    if (!alone) {
      if (!is_last_to_leave(total)) return;
      total = add_partials();
    }
    if (writes_) job_.emit(chunk_.run, column_, total, end_ - start_);
  }

 private:
  [[nodiscard]] __device__ u32 row_lanes() const { return warp_lanes >> job_.column_bits; }
  [[nodiscard]] __device__ u64 chunk_rows() const { return u64{1} << job_.chunk_bits; }

  template <class T, class Combine>
  [[nodiscard]] __device__ T across_rows(T part, Combine combine) const {
    return warp_combine(part, combine, row_lanes(), 1U << job_.column_bits);
  }
  [[nodiscard]] __device__ state combined(state part) const {
    return combine_lanes<Fold>(part, row_lanes(), 1U << job_.column_bits);
  }

  /// Leaves this chunk's result for whichever warp finishes the run.
  [[nodiscard]] __device__ bool is_last_to_leave(const state& total) const {
    if (writes_) job_.partials_at(chunk_.first, chunk_.first == start_)[column_] = total;
    __threadfence();
    __syncwarp();
    u32* arrivals = job_.arrivals + (start_ >> job_.chunk_bits) * job_.column_blocks + block_;
    const u32 earlier = __shfl_sync(all_lanes, lane() == 0 ? atomicAdd(arrivals, 1) : 0, 0);
    __threadfence();
    return earlier == (end_ - start_ - 1) >> job_.chunk_bits;
  }

  [[nodiscard]] __device__ state add_partials() const {
    constexpr u32 together = sizeof(state) <= sizeof(float_sum) ? 4 : 1;
    const u64 first = start_ + row_lane_ * chunk_rows();
    const u64 stride = row_lanes() * chunk_rows();
    const auto partial = [&](u64 at) { return job_.partials_at(at, at == start_)[column_]; };
    state total{};
    [[maybe_unused]] std::int32_t least_position = INT32_MAX;
    for (u64 at = first; at < end_; at += together * stride) {
      state parts[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        parts[i] = at + i * stride < end_ ? partial(at + i * stride) : state{};
#pragma unroll
      for (const state& part : parts) {
        total = Fold::combine(total, part);
        if constexpr (sums_floats) {
          if (part.position != 0) least_position = smaller(least_position, part.position);
        }
      }
    }
    total = combined(total);
    if constexpr (sums_floats) {
      // A plain sum far below the run's largest value is added again, value by value.
      const std::int32_t too_low = total.position - 2;
      if (job_.fold.suits_plain_sums() && __any_sync(all_lanes, least_position <= too_low) != 0) {
        total = {};
        for (u64 at = first; at < end_; at += stride) {
          state part = partial(at);
          if (part.position != 0 && part.position <= too_low)
            part = job_.add_up(chunk_.run, column_, at, smaller(end_, at + chunk_rows()), 1);
          total = Fold::combine(total, part);
        }
        total = combined(total);
      }
    }
    return total;
  }

  const run_folder<Fold>& job_;
  run_chunk chunk_;
  u64 block_;
  u32 row_lane_;
  u64 start_;
  u64 end_;
  u64 column_;
  bool writes_;
};

template <class Fold>
__global__ __launch_bounds__(fold_threads, 3) void fold_long_runs_kernel(
    const __grid_constant__ run_folder<Fold> job) {
  follow_previous_kernel();
  const u64 tasks = *job.listed * job.column_blocks;
  for (u64 task = grid_thread() / warp_lanes; task < tasks;
       task += u64{gridDim.x} * fold_threads / warp_lanes) {
    const u64 index = job.column_blocks == 1 ? task : task / job.column_blocks;
    chunk_folder<Fold>(job, job.chunks[index], task - index * job.column_blocks).fold();
  }
}

struct clear_word {
  __device__ void operator()(u64 /*only*/) const { *word = 0; }

  u64* word;
};

/// A result that does not fit is reported with its run.
template <class Fold>
void fold_runs(context& ctx, const run_list& list, Fold fold, outcome_ref outcome) {
  const u64 rows = list.most_rows;
  // One warp adds up the chunks of a run, so they should be about as many as their rows.
  const u32 chunk_bits = std::clamp(bit_width(rows) / 2 - 2, 7, 11);
  // While few threads are busy, the longest run of one decides the time.
  const u32 short_rows = rows * list.width >> 21 == 0 ? 16 : rows >> 25 == 0 ? 48 : 160;
  const auto column_blocks = static_cast<u32>(divide_up(list.width, warp_lanes));
  const u64 stretches = (rows >> chunk_bits) + 1;
  const u64 most_chunks = rows / short_rows + stretches;
  // The first is the number of the others.
  const buffer<run_chunk> chunks(ctx, 1 + most_chunks);
  const buffer<typename Fold::state> partials(ctx, 2 * stretches * list.width);
  const buffer<u32> arrivals(ctx, stretches * column_blocks);
  const run_folder<Fold> job{fold,
                             list,
                             short_rows,
                             chunk_bits,
                             static_cast<u32>(bit_width(smaller<u64>(list.width, warp_lanes) - 1)),
                             column_blocks,
                             list.spare_zero != nullptr ? list.spare_zero : &chunks.data()->run,
                             chunks.data() + 1,
                             partials.data(),
                             arrivals.data(),
                             outcome};
  const u64 resident = ctx.resident_blocks(fold_threads, 0);
  if (list.spare_zero == nullptr) each_row(ctx, 1, clear_word{job.listed});
  auto* short_kernel = fold_short_runs_kernel<Fold>;
  u64 run_threads = list.width;
  if constexpr (std::is_same_v<Fold, device_fold<fold_floats>>) {
    if (fold.has_f32() && list.width >= 8 * wide_columns) {
      short_kernel = sum_short_wide_runs_kernel<Fold>;
      run_threads = divide_up(list.width, wide_columns);
    }
  }
  ctx.launch(short_kernel,
             {smaller<u64>(divide_up(list.runs.most * run_threads, fold_threads), 8 * resident),
              fold_threads},
             job);
  ctx.launch(fold_long_runs_kernel<Fold>,
             {smaller<u64>(divide_up(most_chunks * column_blocks * warp_lanes, 4 * fold_threads),
                           4 * resident),
              fold_threads},
             job);
}

}  // namespace kvtool::detail::gpu
