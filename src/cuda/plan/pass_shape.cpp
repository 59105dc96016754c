#include "cuda/plan/pass_shape.hpp"

#include <algorithm>
#include <bit>

#include "columns/key_maps.hpp"

namespace kvtool::detail {

pass_shape shape_passes(std::size_t rows, std::size_t more_rows, const block_limits& block,
                        const tuning& thresholds) {
  const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  const std::size_t all_rows = rows + more_rows;
  const std::size_t most_rows = std::clamp<std::size_t>(thresholds.leaf_rows, 2, block.rows);
  // With 32 samples for each splitter, one leaf in a million is 2.1 times the mean.
  const std::size_t mean_rows = std::max<std::size_t>(1, most_rows * 15 / 32);

  pass_shape shape;
  shape.oversampling = narrow(thresholds.oversampling);
  shape.mean_leaf_rows = narrow(mean_rows);
  shape.most_leaf_rows = narrow(most_rows);
  // A small input is spread over all the blocks that run at once.
  const std::size_t tile_rows = std::clamp<std::size_t>(
      divide_up(divide_up(all_rows, block.resident), block.threads) * block.threads,
      std::size_t{2} * block.threads, block.rows);
  shape.first.tile_rows = narrow(std::min(tile_rows, thresholds.tile_rows));
  shape.first.tiles =
      narrow(divide_up(rows, shape.first.tile_rows) + divide_up(more_rows, shape.first.tile_rows));

  const std::size_t leaves = std::max<std::size_t>(1, divide_up(all_rows, mean_rows));
  shape.first_oversampling = divide_up(shape.oversampling, 4);
  // The first sample is too small to keep more leaves than these even.
  if (leaves <= std::min<std::size_t>(thresholds.one_pass_leaves, block.threads * 5 / 8)) {
    // Smaller leaves finish sooner and need fewer samples each, but more splitters take longer.
    const std::size_t busy_leaves = std::min<std::size_t>(
        {divide_up(all_rows, std::size_t{2} * block.threads), block.resident, block.threads / 2});
    shape.leaves = narrow(std::max(leaves, busy_leaves));
    shape.first.buckets = shape.leaves;
    if (all_rows / shape.leaves > most_rows / 4) shape.first_oversampling *= 2;
    return shape;
  }
  // A block must have room for the sample of the fullest bucket.
  const std::size_t mean_fan_out = block.rows / 64;
  shape.first.buckets = narrow(std::min<std::size_t>(
      block.buckets, std::max(std::size_t{1} << std::bit_width(leaves) / 2,
                              std::bit_ceil(divide_up(leaves, mean_fan_out)))));
  shape.leaves = narrow(leaves + shape.first.buckets);
  shape.second.tile_rows = narrow(std::min<std::size_t>(block.rows, thresholds.tile_rows));
  shape.second.tiles = narrow(all_rows / shape.second.tile_rows + shape.first.buckets);
  // Buckets of the first pass vary as leaves do.
  shape.second.buckets =
      narrow(std::min<std::size_t>(block.buckets, 3 * divide_up(leaves, shape.first.buckets)));
  return shape;
}

}  // namespace kvtool::detail
