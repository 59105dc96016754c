// The sizes of a grouping's passes and leaves, which follow from the number of rows alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/tuning.hpp"

namespace kvtool::detail {

/// Three reach more rows than any GPU holds.
inline constexpr std::uint32_t most_passes = 3;
/// The first sample is ranked by comparing all pairs.
inline constexpr std::uint32_t most_first_samples = 4096;

/// The blocks of the grouping's kernels on this GPU.
struct block_limits {
  std::uint32_t threads;
  /// How many run at once.
  std::uint32_t resident;
};

struct pass_shape {
  /// Tiles start on a boundary of 16 bytes in every column.
  [[nodiscard]] std::uint32_t tile_slots() const { return (tile_rows + 7) / 8 * 8; }
  [[nodiscard]] std::size_t slots() const { return std::size_t{tiles} * tile_slots(); }
  [[nodiscard]] std::size_t all_buckets() const { return std::size_t{segments} * buckets; }

  std::uint32_t segments;
  // After the first pass, these three are upper bounds.
  std::uint32_t tiles;
  std::uint32_t tile_rows;
  /// Of one segment.
  std::uint32_t buckets;
  /// What a bucket should hold, and the rows that are sampled for it. A first pass makes all its
  /// buckets unless it has such a size and its keys are uneven.
  std::uint32_t bucket_rows;
  std::uint32_t bucket_samples;
};

struct leaf_shape {
  /// Whether buckets are joined into leaves, or else each is one.
  bool joined;
  /// If they are joined, an upper bound.
  std::uint32_t count;
  /// The rows that a block can take, and those that it should.
  std::uint32_t most_rows;
  std::uint32_t mean_rows;
  /// The rows of a frequent key whose payloads one block takes.
  std::uint32_t part_rows;
};

struct partition_shape {
  std::array<pass_shape, most_passes> passes;
  std::uint32_t count;
  leaf_shape leaf;
};

/// For two lists of keys, which never share a tile.
partition_shape shape_partition(std::size_t rows, std::size_t more_rows, block_limits block,
                                const tuning& thresholds);

}  // namespace kvtool::detail
