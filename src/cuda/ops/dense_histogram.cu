// Histograms with a bin for every key of a range: totalled where the rows lie, if the bins or
// the rows are few enough.
#include <algorithm>
#include <span>

#include "cuda/counters/count_bins.cuh"
#include "cuda/counters/window.cuh"
#include "cuda/fold/fold_bins.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/plan/limits.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 reach_threads = 256;

/// Each block writes what its own keys need.
__global__ __launch_bounds__(reach_threads) void reach_kernel(key_reader reader, u64 rows,
                                                              wide_int min, key_reach* reaches) {
  follow_previous_kernel();
  __shared__ u64 of_warps[reach_threads / warp_lanes];
  const u64 stride = u64{gridDim.x} * reach_threads;
  u64 most = 0;
  bool stray = false;
  const auto take = [&](auto key) {
    const u64 reach = bins_to_reach(key, min);
    most = larger(most, reach);
    stray |= reach == 0;
  };
  with_type(reader.type, [&]<class Key>(Key) {
    const auto* keys = reinterpret_cast<const Key*>(reader.bytes);
    Key least = keys[0];
    Key largest = least;
#pragma unroll 8
    for (u64 row = grid_thread(); row < rows; row += stride) {
      // A float need not be a whole number, so each one is tried.
      if constexpr (std::is_floating_point_v<Key>) {
        take(keys[row]);
      } else {
        least = smaller(least, keys[row]);
        largest = larger(largest, keys[row]);
      }
    }
    take(least);
    take(largest);
  });
  most = warp_max(most);
  if (lane() == 0) of_warps[warp()] = most;
  stray = __syncthreads_or(stray) != 0;
  most = warp_max(of_warps[lane() % (reach_threads / warp_lanes)]);
  if (threadIdx.x == 0) reaches[blockIdx.x] = {most, stray};
}

struct clear_bin {
  __device__ void operator()(u64 bin) const {
    if (bin < bins) {
      totals[bin] = 0;
      return;
    }
    if (outside != nullptr) *outside = 0;
    if (outcome.device != nullptr) outcome.clear();
  }

  u64* totals;
  u64 bins;
  u64* outside;
  outcome_ref outcome;
};

__global__ __launch_bounds__(reach_threads) void report_outside_kernel(
    const __grid_constant__ dense_bins bins, row_count rows, const u64* outside,
    outcome_ref outcome) {
  follow_previous_kernel();
  if (*outside == 0) return;
  for (u64 row = grid_thread(); row < rows(); row += u64{gridDim.x} * reach_threads) {
    if (bins(bins.read(row)) == bins.size())
      return outcome.report(async::fault::key_out_of_range, row);
  }
}

/// Whether the keys are of a kind that the counters in shared memory serve.
bool has_counters(const context& ctx, const dense_bins& bins, counted_column keys) {
  if (keys.rows.used != nullptr) return false;
  const kernel_limits limits = limits_of(ctx);
  const dtype type = keys.view.type();
  if (const dense_window* reachable = bins.window()) {
    return size_of(type) < sizeof(u32) ||
           reachable->window.bins <= larger(limits.narrow_bins, limits.wide_bins);
  }
  if (bins.range() == nullptr || !is_float(type) || bins.size() > limits.narrow_bins) return false;
  return type == dtype::f32 ? equal_bins_of<float>(*bins.range()).is_precise()
                            : equal_bins_of<double>(*bins.range()).is_precise();
}

void count_in_place(context& ctx, const dense_bins& bins, column_view keys, u64* counts,
                    u64* outside) {
  const dtype type = keys.type();
  if (const dense_window* reachable = bins.window()) {
    return with_bits(type, [&]<class Bits>(Bits) {
      count_window(ctx, key_span<Bits>(keys), reachable->window, counts + reachable->first_bin,
                   spill_area<Bits>{outside});
    });
  }
  ctx.note("shared-counters");
  with_word(type, [&]<class Bits>(Bits) {
    using real = std::conditional_t<sizeof(Bits) == sizeof(float), float, double>;
    // One load a thread spreads a small input over more blocks.
    using classifier = equal_bins_of<real>;
    const auto count = keys.size() < ctx.thresholds().probe_rows / 2
                           ? count_bins<Bits, classifier, sizeof(uint4) / sizeof(Bits)>
                           : count_bins<Bits, classifier>;
    count(ctx, key_span<Bits>(typed<Bits>(keys.bytes()), keys.size()), {},
          classifier(*bins.range()), static_cast<u32>(bins.size()), counts,
          spill_area<Bits>{outside});
  });
}

/// Atomics on one word take turns, so the lanes that share a bin make one.
__global__ __launch_bounds__(reach_threads) void count_directly_kernel(
    const __grid_constant__ dense_bins bins, row_count rows, u64* counts, u64* outside) {
  follow_previous_kernel();
  const bool has_row = grid_thread() < rows();
  const u64 bin = has_row ? bins(bins.read(grid_thread())) : bins.size();
  const u32 same = __match_any_sync(all_lanes, bin);
  if (bin != bins.size()) {
    if ((same & lanes_below()) == 0) atomic_add(counts + bin, __popc(same));
  } else if (has_row && outside != nullptr) {
    *outside = 1;
  }
}

/// Whether the rows are too few to pay for a block's own counters, or for a partition.
bool suits_direct_counts(const context& ctx, const dense_bins& bins, row_count rows) {
  return rows.most < ctx.thresholds().probe_rows / 4 && rows.most / 4 < bins.size();
}

}  // namespace

key_reach find_reach(context& ctx, column_view keys, wide_int min) {
  if (keys.empty()) return {};
  const std::size_t blocks =
      std::min({ctx.resident_blocks(reach_threads, 0), divide_up(keys.size(), 8 * reach_threads),
                pinned_block::small_bytes / sizeof(key_reach)});
  const pinned_block found(ctx.kept(), pinned_size::small);
  auto* reaches = typed<key_reach>(found.bytes());
  ctx.launch(reach_kernel, {blocks, reach_threads}, key_reader(keys), keys.size(), min, reaches);
  ctx.wait();
  key_reach all{};
  for (const key_reach& part : std::span(reaches, blocks))
    all = {larger(all.bins, part.bins), all.has_strays || part.has_strays};
  return all;
}

bool total_in_bins(context& ctx, const dense_bins& bins, counted_column keys,
                   const column_view* weights, const fold_spec& what, bool drop_outside,
                   std::byte* out, outcome_ref faults) {
  const bool direct = weights == nullptr && suits_direct_counts(ctx, bins, keys.rows);
  if (!direct && (weights != nullptr || !has_counters(ctx, bins, keys))) {
    if (keys.view.empty() || bins.size() == 0 || !has_bin_totals(ctx, bins.size())) return false;
    const column_view values = weights != nullptr ? *weights : column_view(dtype::i64, nullptr, 0);
    fold_in_bins(ctx, bins, keys.rows, weights != nullptr ? what : reduce_op::sum, values, out,
                 drop_outside, faults);
    return true;
  }
  const buffer<u64> outside(ctx, drop_outside ? 0 : 1);
  u64* totals = typed<u64>(out);
  each_row(ctx, bins.size() + 1, clear_bin{totals, bins.size(), outside.data(), faults});
  if (keys.view.empty()) return true;
  if (direct) {
    ctx.note("direct-counters");
    ctx.launch(count_directly_kernel, {divide_up(keys.rows.most, reach_threads), reach_threads},
               bins, keys.rows, totals, outside.data());
  } else {
    count_in_place(ctx, bins, keys.view, totals, outside.data());
  }
  if (drop_outside) return true;
  const std::size_t blocks =
      smaller(ctx.resident_blocks(reach_threads, 0), divide_up(keys.rows.most, 16 * reach_threads));
  ctx.launch(report_outside_kernel, {blocks, reach_threads}, bins, keys.rows, outside.data(),
             faults);
  return true;
}

}  // namespace kvtool::detail::gpu
