// The thresholds that choose between algorithms. None can change a result, so tests lower them to
// drive small inputs down every route.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace kvtool::detail {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

struct tuning {
  /// Caps the shared memory of a block, to stand in for a smaller GPU.
  std::size_t shared_bytes = unlimited;

  /// With fewer rows a probe and its wait cost over a tenth of grouping them.
  std::size_t probe_rows = std::size_t{1} << 23;
  /// From here a larger probe pays, and so does a dictionary that misses keys.
  std::size_t thorough_rows = std::size_t{1} << 26;
  /// From here a difference probes its longer side, and merges if that is sorted or has few keys.
  std::size_t merged_rows = std::size_t{1} << 24;
  /// With fewer queries, a look-up bisects its table instead of building an index.
  std::size_t indexed_queries = std::size_t{1} << 18;
  /// With more queries for each row of a shuffled table, it pays to group the table alone.
  std::size_t partitioned_queries = 3;

  /// Caps the bins that are counted in shared memory without moving any key.
  std::size_t narrow_bins = unlimited;
  /// Caps the bins that are counted after one partition.
  std::size_t wide_bins = unlimited;
  /// Room for keys that a window or dictionary misses, beyond what the sample predicts.
  std::size_t spare_spill_rows = std::size_t{1} << 21;

  /// With fewer rows, sorting the dictionary's sample costs more than it saves.
  std::size_t dictionary_rows = std::size_t{1} << 24;
  std::size_t dictionary_keys = unlimited;
  /// The share of the probe's sample that must be repeats. 8,192 equally likely keys give 0.39.
  double dictionary_repeats = 0.25;

  /// With fewer rows, the waits of the even partition cost counts more than its leaves save.
  std::size_t even_rows = std::size_t{1} << 24;
  /// Caps the rows that a leaf holds in shared memory.
  std::size_t leaf_rows = unlimited;
  /// Caps the rows of a partition's tile.
  std::size_t tile_rows = unlimited;
  /// Caps the buckets that a pass cuts a segment into.
  std::size_t pass_buckets = unlimited;
  /// From 1 to 3, or 0 for as many partition passes as the rows need.
  std::size_t passes = 0;
  /// With fewer rows, one partition pass is as fast as grouping them in place.
  std::size_t presence_rows = 1200000;
  /// Up to this many leaves, one pass of the even partition reaches them all with writes of a cache
  /// line.
  std::size_t one_pass_leaves = 512;

  /// With fewer rows the CPU engine uses one thread.
  std::size_t parallel_rows = std::size_t{1} << 16;
  /// The CPU engine's counters per thread. They should stay in its share of the cache.
  std::size_t cpu_counters = std::size_t{1} << 20;
};

}  // namespace kvtool::detail
