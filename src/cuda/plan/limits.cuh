// The sizes of tiles and tables that follow from a GPU's shared memory.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "cuda/plan/planner.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// The most bins one partition pass writes to. Beyond this its writes fall below a sector each.
inline constexpr u32 most_buckets = 1024;

/// A leaf's bitmap word has 16 presence bits and a 16-bit rank.
inline constexpr u32 codes_per_word = 16;

inline bool has_full_blocks(const context& ctx) {
  constexpr std::size_t leaf_bytes_per_row = 14;
  return ctx.shared_bytes() >= std::size_t{full_threads} * tile_items * leaf_bytes_per_row;
}

/// Calls `launch` with the threads per block for scatter and leaf kernels, as a constant.
template <class Launch>
void with_block_threads(const context& ctx, Launch launch) {
  if (has_full_blocks(ctx)) {
    launch(std::integral_constant<u32, full_threads>());
  } else {
    launch(std::integral_constant<u32, compact_threads>());
  }
}

inline kernel_limits limits_of(const context& ctx) {
  // Past three slices, reading the keys again costs more than moving them once.
  constexpr std::size_t most_slices = 3;
  constexpr std::size_t most_remainders = std::size_t{1} << 15;
  const tuning& thresholds = ctx.thresholds();
  const std::size_t counters = ctx.shared_bytes() / sizeof(u32) - 1;
  const std::size_t slots = (has_full_blocks(ctx) ? full_threads : compact_threads) * leaf_items;
  return {
      .narrow_bins = std::min(thresholds.narrow_bins, most_slices * counters),
      .block_bins = std::min(thresholds.narrow_bins, counters),
      .wide_bins = std::min(thresholds.wide_bins,
                            most_buckets * std::min(most_remainders, std::bit_floor(counters))),
      .leaf_rows = std::min(thresholds.leaf_rows, slots),
      .bitmap_codes = slots * codes_per_word,
      .most_leaves = std::size_t{most_buckets} * most_buckets,
  };
}

}  // namespace kvtool::detail::gpu
