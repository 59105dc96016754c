#include "cuda/plan/pass_shape.hpp"

#include <algorithm>
#include <cmath>

#include "columns/key_maps.hpp"
#include "cuda/plan/tile_sizes.hpp"

namespace kvtool::detail {
namespace {

/// A leaf is joined from about this many buckets, each with this many sampled rows.
constexpr std::size_t buckets_per_leaf = 8;
constexpr std::size_t last_bucket_samples = 6;
/// Sampled rows for each bucket of a pass that is the only one, and of one that another follows.
constexpr std::size_t only_bucket_samples = 8;
constexpr std::size_t early_bucket_samples = 64;
/// If a leaf's worth of rows has this many in the sample, one bucket in a million is oversized.
constexpr std::size_t least_leaf_samples = 28;
/// The first of several passes. More buckets would make its pieces short and its sample thin, and
/// fewer would find fewer frequent keys.
constexpr std::size_t first_buckets = 256;
/// How far the fullest of those buckets is above their mean, in all but a few calls in a hundred.
constexpr double first_spread = 2.2;

std::uint32_t narrow(std::size_t number) { return static_cast<std::uint32_t>(number); }

class pass_shaper {
 public:
  pass_shaper(std::size_t rows, std::size_t lists, block_limits block, const tuning& thresholds)
      : rows_(std::max<std::size_t>(rows, 1)),
        lists_(lists),
        block_(block),
        slots_(std::size_t{block.threads} * gpu::tile_items),
        tile_rows_(std::min(slots_, thresholds.tile_rows)),
        leaf_rows_(std::clamp<std::size_t>(thresholds.leaf_rows, buckets_per_leaf, slots_)),
        most_buckets_(std::min<std::size_t>(block.threads * gpu::buckets_per_thread,
                                            thresholds.pass_buckets)) {}

  [[nodiscard]] std::size_t passes_needed() const {
    if (rows_ <= reach(most_first_samples)) return 1;
    const std::size_t two_reach = std::min(first_buckets, most_buckets_) * reach(slots_);
    return static_cast<double>(rows_) * first_spread <= static_cast<double>(two_reach) ? 2 : 3;
  }

  /// A small input is spread over the multiprocessors, and then over all the blocks that run at
  /// once. While a bucket has at most a quarter of what a block holds, it is a leaf by itself.
  [[nodiscard]] partition_shape one_pass() const {
    const std::size_t alone =
        std::min<std::size_t>(divide_up(rows_, block_.threads), divide_up(block_.resident, 2));
    const auto busy = std::min<std::size_t>({std::max(alone, rows_ / block_.threads / 2),
                                             block_.resident, block_.threads / 2, most_buckets_});
    if (rows_ <= busy * leaf_rows_ / 4) {
      return {{first(busy, only_bucket_samples)},
              1,
              {false, narrow(busy), narrow(leaf_rows_), narrow(rows_ / busy), narrow(leaf_rows_)}};
    }
    const std::size_t buckets = std::min({divide_up(rows_ * 4, leaf_rows_),
                                          most_first_samples / only_bucket_samples, most_buckets_});
    return joined({{first(buckets, only_bucket_samples)}, 1, {}}, buckets);
  }

  [[nodiscard]] partition_shape several_passes(std::size_t count) const {
    // With three passes, the last one's segments can be well within its reach.
    const std::size_t segment_rows = reach(slots_) / 4 + 1;
    const auto balanced = static_cast<std::size_t>(std::sqrt(rows_ / segment_rows));
    const std::size_t buckets = std::min(
        {most_buckets_, divide_up(rows_, leaf_rows_ / 2),
         count == 2 ? first_buckets : std::clamp(balanced, first_buckets / 4, first_buckets)});
    const bool is_small = count == 2 && rows_ / buckets <= segment_rows / 4;
    partition_shape shape{
        {first(buckets, is_small ? only_bucket_samples : early_bucket_samples)}, narrow(count), {}};
    // Splitters cost more the more there are, so a small input takes as few as keep the GPU busy.
    const std::size_t fewer =
        is_small ? std::min(buckets, first_buckets / 5 + rows_ / (segment_rows / 3 + 1)) : buckets;
    if (fewer != buckets) shape.passes[0].bucket_rows = narrow(rows_ / fewer);
    std::size_t used = buckets;
    std::size_t mean_rows = rows_ / fewer;
    for (std::size_t number = 1; number < count; ++number) {
      const pass_shape& before = shape.passes.at(number - 1);
      const bool is_last = number + 1 == count;
      const std::size_t bucket_rows = is_last ? leaf_rows_ / buckets_per_leaf : segment_rows;
      shape.passes.at(number) = {
          .segments = before.segments * before.buckets,
          .tiles = narrow(rows_ / tile_rows_ + lists_ * used),
          .tile_rows = narrow(tile_rows_),
          // There is room for a segment of three times the mean.
          .buckets = narrow(std::min(most_buckets_, 3 * divide_up(mean_rows + 1, bucket_rows))),
          .bucket_rows = narrow(bucket_rows),
          .bucket_samples = narrow(is_last ? last_bucket_samples : early_bucket_samples)};
      used = std::min(used * shape.passes.at(number).buckets, rows_ / bucket_rows + used);
      mean_rows = bucket_rows;
    }
    return joined(shape, used);
  }

 private:
  /// The rows that one pass can cut into leaves, given so many sampled ones.
  [[nodiscard]] std::size_t reach(std::size_t samples) const {
    return std::min(samples, most_buckets_ * only_bucket_samples) * leaf_rows_ / least_leaf_samples;
  }

  /// Its tiles fill whole waves of blocks.
  [[nodiscard]] pass_shape first(std::size_t buckets, std::size_t samples) const {
    const std::size_t tiles = divide_up(rows_, slots_ * block_.resident) * block_.resident;
    const std::size_t rows =
        std::max<std::size_t>(divide_up(divide_up(rows_, tiles), 32) * 32, 2 * block_.threads);
    return {.segments = 1,
            .tiles = 0,
            .tile_rows = narrow(std::min(tile_rows_, rows)),
            .buckets = narrow(buckets),
            .bucket_rows = 0,
            .bucket_samples = narrow(std::min(samples, most_first_samples / buckets))};
  }

  /// `buckets` bounds those of the last pass that have rows, with those of one key from before it.
  [[nodiscard]] partition_shape joined(partition_shape shape, std::size_t buckets) const {
    const std::size_t share = divide_up(rows_, block_.resident);
    shape.leaf = {
        .joined = true,
        .count = narrow(buckets + rows_ / (leaf_rows_ / 2)),
        .most_rows = narrow(leaf_rows_),
        .mean_rows = narrow(std::min(leaf_rows_, std::max<std::size_t>(share, 2 * block_.threads))),
        .part_rows = narrow(std::clamp(share / 4, leaf_rows_, 8 * leaf_rows_))};
    return shape;
  }

  std::size_t rows_;
  std::size_t lists_;
  block_limits block_;
  std::size_t slots_;
  std::size_t tile_rows_;
  std::size_t leaf_rows_;
  std::size_t most_buckets_;
};

}  // namespace

partition_shape shape_partition(std::size_t rows, std::size_t more_rows, block_limits block,
                                const tuning& thresholds) {
  const pass_shaper sizes(rows + more_rows, more_rows != 0 ? 2 : 1, block, thresholds);
  const std::size_t count = thresholds.passes != 0 ? thresholds.passes : sizes.passes_needed();
  partition_shape shape = count == 1 ? sizes.one_pass() : sizes.several_passes(count);
  pass_shape& first = shape.passes[0];
  // The leaves count on a pass between the plan and them, even if there are no rows.
  first.tiles = narrow(divide_up(rows, first.tile_rows) +
                       divide_up(more_rows + (rows == 0 ? 1 : 0), first.tile_rows));
  return shape;
}

}  // namespace kvtool::detail
