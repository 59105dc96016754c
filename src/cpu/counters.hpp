// Counting with one counter per code, for narrow ranges.
#pragma once

#include "columns/key_maps.hpp"
#include "cpu/codes.hpp"

namespace kvtool::detail::cpu {

/// A window of at most `most_bins` that holds every key, if there is one. A sample rules most out
/// without a full read. `keys` is not empty.
std::optional<key_window> narrow_window(const context& ctx, column_view keys,
                                        std::size_t most_bins);

/// Overwrites counts[0, window.bins), and returns whether any key lay outside the window.
bool count_window(const context& ctx, column_view keys, key_window window, count_type* counts);

/// The most bins for `count_wide_window`: as many buckets as scatter well, of 16 bits each.
inline constexpr std::size_t most_wide_bins = std::size_t{1} << 26;

/// The histogram of keys that all lie in a window too large for the cache. They are partitioned
/// once, as 16-bit remainders, and each bucket is counted on its own.
column_table count_wide_window(const context& ctx, column_view keys, key_window window);

}  // namespace kvtool::detail::cpu
