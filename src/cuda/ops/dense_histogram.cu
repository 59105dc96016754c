// The dense histogram: a window over the caller's own counters, or a sparse histogram spread out.
#include <kvtool/detail/fail.hpp>

#include "cuda/ops/operations.cuh"
#include "cuda/plan/limits.cuh"
#include "cuda/primitives.cuh"
#include "cuda/window.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 threads = 256;

/// A key's bin plus one, or 0. See bins_to_reach.
struct reach_reader {
  __device__ u64 operator[](u64 row) const {
    return with_type(keys.type, [&](auto zero) {
      return bins_to_reach(load<decltype(zero)>(keys.bytes, row), min);
    });
  }

  key_reader keys;
  wide_int min;
};

__global__ __launch_bounds__(threads) void farthest_reach_kernel(reach_reader reach, u64 rows,
                                                                 u64* farthest) {
  const u64 stride = u64{gridDim.x} * threads;
  const u64 mine = with_type(reach.keys.type, [&]<class Key>(Key) {
    const auto* keys = reinterpret_cast<const Key*>(reach.keys.bytes);
    Key largest = keys[0];
    u64 most = 0;
#pragma unroll 8
    for (u64 row = grid_thread(); row < rows; row += stride) {
      // The largest float need not be a whole number, so each one is tried.
      if constexpr (std::is_floating_point_v<Key>) {
        most = larger(most, bins_to_reach(keys[row], reach.min));
      } else {
        largest = larger(largest, keys[row]);
      }
    }
    return larger(most, bins_to_reach(largest, reach.min));
  });
  const u64 warp_most = warp_combine(mine, [](u64 a, u64 b) { return larger(a, b); });
  if (lane() == 0) atomic_max(farthest, warp_most);
}

u64 bins_needed(context& ctx, reach_reader reach, std::size_t rows) {
  if (rows == 0) return 0;
  const auto farthest = zeroed<u64>(ctx, 1);
  ctx.launch(farthest_reach_kernel,
             {smaller(ctx.resident_blocks(threads, 0), divide_up(rows, threads)), threads}, reach,
             rows, farthest.data());
  return ctx.read(farthest.data());
}

struct clear_counter {
  __device__ void operator()(u64 bin) const { *(bin < bins ? counts + bin : outside) = 0; }

  u64* counts;
  u64 bins;
  u64* outside;
};

struct write_bin {
  __device__ void operator()(u64 row) const { bins[row] = reach[row] - 1; }

  reach_reader reach;
  u64* bins;
};

struct report_outside {
  __device__ void operator()(u64 row) const {
    if (reach[row] - 1 >= bins && row < first->peek()) first->report(row);
  }

  reach_reader reach;
  u64 bins;
  lowest_report* first;
};

struct spread_count {
  __device__ void operator()(u64 row) const {
    const u64 bin = keys[row] - window.low;
    if (bin < window.bins) {
      dense[bin] = counts[row];
    } else {
      atomic_max(outside, 1);
    }
  }

  key_reader keys;
  const u64* counts;
  key_window window;
  u64* dense;
  u64* outside;
};

/// Counts integer keys into zeroed counters. Returns whether any key fell outside the window.
bool count_integers(context& ctx, column_view keys, key_window window, u64* counts,
                    const buffer<u64>& outside) {
  const kernel_limits limits = limits_of(ctx);

  if (size_of(keys.type()) < sizeof(u32) ||
      window.bins <= larger(limits.narrow_bins, limits.wide_bins)) {
    with_bits(keys.type(), [&]<class Bits>(Bits) {
      count_window(ctx, key_span<Bits>(keys), window, counts, spill_area<Bits>{outside.data()});
    });
  } else {
    scratch_table sparse(ctx, keys.type());
    const std::size_t rows = histogram(ctx, keys, input_order::any, sparse.rows);
    each_row(
        ctx, rows,
        spread_count{sparse.rows.keys(rows), sparse.rows.counts(), window, counts, outside.data()});
  }
  return ctx.read(outside.data()) != 0;
}

}  // namespace

std::size_t dense_histogram(context& ctx, column_view keys, const dense_options& options,
                            column_sink& counts_sink) {
  const reach_reader reach{keys, options.min.value()};
  const std::size_t bins =
      checked_bins(options, options.bins ? 0 : bins_needed(ctx, reach, keys.size()));
  u64* counts = typed<u64>(counts_sink.reserve(bins));
  const buffer<u64> outside(ctx, 1);
  each_row(ctx, bins + 1, clear_counter{counts, bins, outside.data()});

  bool any_outside = false;
  if (is_float(keys.type())) {
    const buffer<u64> key_bins(ctx, keys.size());
    each_row(ctx, keys.size(), write_bin{reach, key_bins.data()});
    any_outside = count_integers(ctx, column_view(key_bins.data(), keys.size()), {0, bins, 0},
                                 counts, outside);
  } else {
    const dense_window reachable = reachable_bins(static_cast<int>(8 * size_of(keys.type())),
                                                  is_signed_integer(keys.type()), reach.min, bins);
    any_outside =
        count_integers(ctx, keys, reachable.window, counts + reachable.first_bin, outside);
  }
  if (any_outside && !options.drop_outside) {
    const auto first = zeroed<lowest_report>(ctx, 1);
    each_row(ctx, keys.size(), report_outside{reach, bins, first.data()});
    fail_outside_bins(describe_row(ctx, keys, ctx.read(first.data()).value()), reach.min, bins);
  }
  return bins;
}

}  // namespace kvtool::detail::gpu
