// The sizes of a grouping's passes, which follow from the number of rows alone.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/tuning.hpp"

namespace kvtool::detail {

/// What a block of the grouping's kernels can do on this GPU.
struct block_limits {
  std::uint32_t threads;
  std::uint32_t rows;
  std::uint32_t buckets;
  /// How many blocks run at once.
  std::uint32_t resident;
};

struct tile_shape {
  [[nodiscard]] std::size_t slots() const { return std::size_t{tiles} * tile_rows; }

  std::uint32_t tiles = 0;
  std::uint32_t tile_rows = 0;
  std::uint32_t buckets = 0;
};

/// Of a second pass and its leaves, these are upper bounds.
struct pass_shape {
  tile_shape first;
  /// It has no tiles if one pass is enough.
  tile_shape second;
  std::uint32_t leaves = 0;
  /// Sampled rows for each splitter of either pass.
  std::uint32_t first_oversampling = 0;
  std::uint32_t oversampling = 0;
  std::uint32_t mean_leaf_rows = 0;
  std::uint32_t most_leaf_rows = 0;
};

/// For two lists of keys, which never share a tile.
pass_shape shape_passes(std::size_t rows, std::size_t more_rows, const block_limits& block,
                        const tuning& thresholds);

}  // namespace kvtool::detail
