// From an array of counters to rows of keys and counts.
#pragma once

#include "cuda/block/look_back.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Which code each counter stands for: an entry of `codes`, or else a place in `window`.
template <class Code>
struct counter_keys {
  __device__ Code operator[](u64 bin) const {
    return codes != nullptr ? codes[bin] : static_cast<Code>(window.low + (bin << window.shift));
  }

  key_window window;
  const Code* codes = nullptr;
};

inline constexpr u32 counter_threads = 256;
inline constexpr u32 counter_items = 16;
inline constexpr u32 counter_tile = counter_threads * counter_items;

template <class Code>
__global__ __launch_bounds__(counter_threads) void emit_counters_kernel(const u64* counts, u64 bins,
                                                                        counter_keys<Code> keys,
                                                                        tile_chain chain,
                                                                        count_rows<Code> out) {
  follow_previous_kernel();
  const u32 tile = chain.take_tile();
  const u64 first = u64{tile} * counter_tile + warp() * warp_lanes * counter_items + lane();
  u64 mine[counter_items];
  u32 used = 0;
#pragma unroll
  for (u32 i = 0; i < counter_items; ++i) {
    mine[i] = first + i * warp_lanes < bins ? counts[first + i * warp_lanes] : 0;
    used += mine[i] != 0 ? 1 : 0;
  }
  const prefix<u32> rows = block_prefix_sum<counter_threads>(used);
  chain.publish(tile, rows.total);
  u64 row = chain.rows_before(tile, rows.total) + __shfl_sync(all_lanes, rows.before, 0);
#pragma unroll
  for (u32 i = 0; i < counter_items; ++i) {
    const u32 lanes = __ballot_sync(all_lanes, mine[i] != 0);
    if (mine[i] != 0)
      out.put(row + __popc(lanes & lanes_below()), keys[first + i * warp_lanes], mine[i]);
    row += __popc(lanes);
  }
}

/// Zeroed counters, and the number of keys that had none.
class counters {
 public:
  counters(context& ctx, std::size_t bins)
      : ctx_(ctx), counts_(zeroed<u64>(ctx, bins)), links_(ctx, divide_up(bins, counter_tile)) {}

  [[nodiscard]] u64* counts() const { return counts_.data(); }
  [[nodiscard]] u64* spilled() const { return &links_.chain().outcome()->tally; }

  /// Writes a row for each counter that is not zero. Waits for the stream.
  template <class Code>
  chain_outcome emit(counter_keys<Code> keys, count_rows<Code> out) const {
    ctx_.launch(emit_counters_kernel<Code>, {links_.tiles(), counter_threads}, counts(),
                counts_.size(), keys, links_.chain(), out);
    return links_.outcome();
  }

 private:
  context& ctx_;
  buffer<u64> counts_;
  chain_storage links_;
};

}  // namespace kvtool::detail::gpu
