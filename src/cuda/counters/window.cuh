// Counting keys that fall in a window of codes, with one counter per code.
#pragma once

#include "cuda/counters/count_bins.cuh"

namespace kvtool::detail::gpu {

/// Adds to counts[0, window.bins). Up to `narrow_bins` take one read; up to `wide_bins` take one
/// partition of 16-bit remainders as well.
template <class Bits>
void count_window(context& ctx, key_span<Bits> keys, key_window window, u64* counts,
                  spill_area<Bits> missed);

}  // namespace kvtool::detail::gpu
