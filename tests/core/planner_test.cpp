#include "cuda/plan/planner.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "cuda/plan/pass_shape.hpp"
#include "data/shapes.hpp"

namespace kvtool::detail {
namespace {

using data::shape;

constexpr std::size_t rows = std::size_t{1} << 28;
constexpr kernel_limits h100{172800, 57600,  std::size_t{1} << 25,
                             9216,   147456, std::size_t{1} << 20};

template <class Key>
key_sample sample_of(shape form, std::uint64_t distinct) {
  const data::recipe recipe{form, rows, distinct};
  key_sample sample{rows, 8 * sizeof(Key), false, {}};
  for (std::uint64_t i = 0; i < 4096; ++i)
    sample.codes.push_back(recipe.key_at<Key>(sample_row(i, 4096, rows)));
  sample.ascending = std::ranges::is_sorted(sample.codes);
  std::ranges::sort(sample.codes);
  return sample;
}

template <class Key = std::uint32_t>
histogram_plan plan(shape form, std::uint64_t distinct = 0, route_set ruled_out = {}) {
  return plan_histogram(sample_of<Key>(form, distinct), h100, {}, ruled_out);
}

TEST(Planner, PicksTheCheapestRouteForEachShape) {
  EXPECT_EQ(plan(shape::equal).path, route::window);
  EXPECT_EQ(plan(shape::range, 1 << 20).path, route::window);
  EXPECT_EQ(plan(shape::sorted, 1 << 20).path, route::runs);
  EXPECT_EQ(plan(shape::scattered, 1024).path, route::dictionary);
  EXPECT_EQ(plan(shape::zipf, 1 << 24).path, route::dictionary);
  EXPECT_EQ(plan(shape::uniform).path, route::even_split);
  EXPECT_EQ(plan<std::uint64_t>(shape::scattered, 1 << 20).path, route::even_split);
  EXPECT_EQ(plan<std::uint64_t>(shape::sparse_bits).path, route::grouping);
  EXPECT_EQ(plan<std::uint64_t>(shape::clustered, 1 << 24).path, route::grouping);
}

TEST(Planner, ADictionaryThatNeedsASampleOfItsOwnNeedsMoreRows) {
  const auto path = [](key_sample sample) {
    sample.rows = tuning().probe_rows;
    return plan_histogram(sample, h100, {}, {}).path;
  };
  EXPECT_EQ(path(sample_of<std::uint64_t>(shape::scattered, 100)), route::dictionary);
  EXPECT_NE(path(sample_of<std::uint64_t>(shape::scattered, 2000)), route::dictionary);
}

TEST(Planner, AWindowCoversKeysThatTheSampleMissed) {
  const key_window window = plan(shape::range, 50000).window;
  EXPECT_EQ(window.low, 0U);
  EXPECT_GE(window.bins, 50000U);
  EXPECT_LE(window.bins, h100.block_bins);
}

TEST(Planner, AWindowReachesFartherWhereTheSampleThinsOut) {
  key_sample sample{rows, 32, false, {}};
  for (std::uint64_t i = 0; i < 1024; ++i)
    sample.codes.push_back(random_word(2 * i) & random_word(2 * i + 1) & 0xFFFFFFU);
  std::ranges::sort(sample.codes);
  const histogram_plan found = plan_histogram(sample, h100, {});
  EXPECT_EQ(found.path, route::window);
  EXPECT_EQ(found.window.low, 0U);
  EXPECT_GT(found.window.bins, 0xFFFFFFU);
}

TEST(Planner, AWindowSkipsSharedLowBitsAndOutliers) {
  EXPECT_EQ(plan(shape::low_bits, 10000).window.shift, 8);
  key_sample sample = sample_of<std::uint32_t>(shape::range, 1000);
  sample.codes.back() = 0xFFFFFFFF;
  const histogram_plan trimmed = plan_histogram(sample, h100, {});
  EXPECT_LT(trimmed.window.bins, 2000U);
  EXPECT_GT(trimmed.spill_rows, rows / 4096);
}

TEST(Planner, RepeatedKeysGetSmallerLeaves) {
  const histogram_plan distinct = plan<std::uint64_t>(shape::uniform);
  const histogram_plan repeated = plan<std::uint64_t>(shape::scattered, 1 << 20);
  EXPECT_TRUE(distinct.in_order);
  EXPECT_FALSE(repeated.in_order);
  EXPECT_GT(distinct.leaves.size() * h100.leaf_rows, rows);
  EXPECT_GT(repeated.leaves.size(), distinct.leaves.size());
}

TEST(Planner, EndsAtTheGroupingStageWhenEveryRouteGivesUp) {
  route_set ruled_out;
  for (int attempt = 0; attempt < 5; ++attempt)
    ruled_out.insert(plan(shape::equal, 0, ruled_out).path);
  EXPECT_EQ(plan(shape::equal, 0, ruled_out).path, route::grouping);
}

constexpr block_limits full_blocks{512, 264};
constexpr block_limits compact_blocks{256, 128};

TEST(PassShapes, APassIsAddedAsTheRowsGrow) {
  const auto passes = [](std::size_t size, block_limits block) {
    return shape_partition(size, 0, block, {}).count;
  };
  EXPECT_EQ(passes(1000000, full_blocks), 1U);
  EXPECT_EQ(passes(1000000, compact_blocks), 2U);
  EXPECT_EQ(passes(rows, full_blocks), 2U);
  EXPECT_EQ(passes(rows, compact_blocks), 3U);
  EXPECT_EQ(passes(4 * rows, full_blocks), 3U);
}

TEST(PassShapes, TheLastBucketsAreFarSmallerThanALeafAtEverySize) {
  for (const block_limits block : {full_blocks, compact_blocks}) {
    for (std::size_t size = 1; size < std::size_t{1} << 33; size += size / 8 + 1) {
      const partition_shape found = shape_partition(size / 3, size - size / 3, block, {});
      const pass_shape& first = found.passes[0];
      const pass_shape& last = found.passes.at(found.count - 1);
      EXPECT_GE(std::size_t{first.tiles} * first.tile_rows, size);
      EXPECT_LE(first.buckets * first.bucket_samples, most_first_samples) << size;
      EXPECT_GE(std::size_t{last.segments} * last.buckets * found.leaf.most_rows, 3 * size) << size;
      for (std::uint32_t number = 0; number + 1 < found.count; ++number)
        EXPECT_LE(found.passes.at(number).buckets, 512U) << size;
    }
  }
}

}  // namespace
}  // namespace kvtool::detail
