// The rows that a block of each kernel takes. Tests choose their sizes around these.
#pragma once

#include <array>
#include <cstdint>

namespace kvtool::detail::gpu {

/// Threads of the blocks that partition and sort, where shared memory allows it and elsewhere.
inline constexpr std::uint32_t full_threads = 512;
inline constexpr std::uint32_t compact_threads = 256;

/// Rows per thread of the grouping stage. Two full blocks then fill an H100 multiprocessor.
inline constexpr std::uint32_t tile_items = 16;
/// Buckets per thread that one of its passes can make.
inline constexpr std::uint32_t buckets_per_thread = 2;
/// Rows per thread in a leaf of the counted partition. Two of 64-bit keys just fit too.
inline constexpr std::uint32_t leaf_items = 18;

/// The codes of a range whose marks fit shared memory, and whose totals stay in the cache.
inline constexpr std::uint32_t small_range = 1U << 16;

inline constexpr std::uint32_t expand_threads = 256;
inline constexpr std::uint32_t expand_items = 8;

inline constexpr std::uint32_t merge_threads = 256;
/// Odd, so that threads walking side by side tend to different banks.
inline constexpr std::uint32_t merge_items = 15;
inline constexpr std::uint32_t merge_slots = merge_threads * merge_items;
/// How far a cut may move back to the start of a key's rows. Longer runs must be summed beforehand.
inline constexpr std::uint32_t merge_slack = 128;
inline constexpr std::uint32_t merge_stride = merge_slots - merge_slack;

inline constexpr std::array tile_edges{2 * full_threads,
                                       expand_threads * expand_items,
                                       merge_stride,
                                       compact_threads * tile_items,
                                       compact_threads * leaf_items,
                                       full_threads * tile_items,
                                       full_threads * leaf_items,
                                       2 * full_threads * tile_items};

}  // namespace kvtool::detail::gpu
