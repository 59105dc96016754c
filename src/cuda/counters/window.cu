#include "cuda/counters/window.cuh"

#include "cuda/counters/scatter.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Few buckets make long writes, and small ones make few counters to clear and flush.
u32 remainder_bits(const context& ctx, u64 bins) {
  constexpr u64 preferred_buckets = 128;
  const u32 most = smaller(15, bit_width(ctx.shared_bytes() / sizeof(u32)) - 1);
  return smaller<u32>(most, bit_width((bins - 1) / preferred_buckets));
}

template <class Code>
void count_wide_window(context& ctx, key_span<Code> keys, key_window window, u64* counts,
                       spill_area<Code> missed) {
  const window_bins<Code> bucket_of(window, remainder_bits(ctx, window.bins));
  const u32 bucket_bins = 1U << bucket_of.dropped_bits;
  const auto buckets = static_cast<u32>(divide_up(window.bins, bucket_bins));
  const buffer<u16> remainders(ctx, keys.size);
  const buffer<u64> cursors(ctx, buckets);
  const auto offsets = zeroed<u64>(ctx, buckets + 1);

  count_bins(ctx, keys, {}, bucket_of, buckets, offsets.data(), missed);
  running_totals(ctx, offsets.data(), offsets.size());
  ctx.copy(cursors.data(), offsets.data(), buckets);
  scatter(ctx, keys, {}, bucket_of, buckets, cursors.data(),
          move_remainders<Code>{bucket_of, remainders.data()});
  count_bins(ctx, key_span<u16>(remainders.data(), keys.size), {offsets.data(), buckets},
             direct_bins{}, bucket_bins, counts);
}

}  // namespace

template <class Bits>
void count_window(context& ctx, key_span<Bits> keys, key_window window, u64* counts,
                  spill_area<Bits> missed) {
  if constexpr (sizeof(Bits) >= sizeof(u32)) {
    if (window.bins > limits_of(ctx).narrow_bins) {
      ctx.note("partitioned-counters");
      return count_wide_window(ctx, keys, window, counts, missed);
    }
  }
  ctx.note("shared-counters");
  count_bins(ctx, keys, {}, window_bins<code_t<Bits>>(window), static_cast<u32>(window.bins),
             counts, missed);
}

template void count_window(context&, key_span<u8>, key_window, u64*, spill_area<u8>);
template void count_window(context&, key_span<u16>, key_window, u64*, spill_area<u16>);
template void count_window(context&, key_span<u32>, key_window, u64*, spill_area<u32>);
template void count_window(context&, key_span<u64>, key_window, u64*, spill_area<u64>);

}  // namespace kvtool::detail::gpu
