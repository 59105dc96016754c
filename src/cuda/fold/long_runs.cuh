// A warp folds each chunk of a long run. The one that finishes last adds up their partial results.
#pragma once

#include "cuda/fold/run_folder.cuh"

namespace kvtool::detail::gpu {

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

}  // namespace kvtool::detail::gpu
