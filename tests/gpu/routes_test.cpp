// Drives small inputs down each route on the GPU, and feeds its samples lies.
#include "gpu/routes.hpp"

#include <cmath>
#include <span>

namespace kvtool::test {
namespace {

using data::shape;
using testing::IsSupersetOf;

INSTANTIATE_TEST_SUITE_P(Cuda, Routes,
                         testing::Values(detail::unlimited, std::size_t{99} << 10,
                                         std::size_t{64} << 10),
                         [](const auto& test) {
                           return test.index == 0 ? "own_gpu"
                                                  : "kib_" + std::to_string(test.param >> 10);
                         });

TEST_P(Routes, NarrowRange) { expect_path(shape::range, 1000, {"shared-counters"}); }
TEST_P(Routes, ConstantLowBits) { expect_path(shape::low_bits, 10000, {"shared-counters"}); }
TEST_P(Routes, Outliers) { expect_path(shape::outliers, 1000, {"shared-counters", "spill"}); }
TEST_P(Routes, Sorted) { expect_path(shape::sorted, 50000, {"sorted-runs"}); }
TEST_P(Routes, FewWideKeys) { expect_path(shape::scattered, 1000, {"dictionary"}); }
TEST_P(Routes, Skewed) { expect_path(shape::zipf, 1 << 24, {"dictionary", "spill"}); }
TEST_P(Routes, Even) { expect_path(shape::uniform, 0, {"even-partition", "leaves-in-order"}); }

TEST_P(Routes, WideRange) {
  thresholds.narrow_bins = 1000;
  expect_path(shape::range, 30000, {"partitioned-counters"});
}

TEST_P(Routes, RepeatedKeysThatShareACell) {
  thresholds.dictionary_rows = detail::unlimited;
  // Neighbours are far closer than a cell is wide.
  for (const u64 neighbours : {1, 2, 3}) {
    column keys = make_keys(dtype::u64, {shape::scattered, usual_rows, 12000});
    for (std::size_t row = 0; row < usual_rows; ++row) keys.as<u64>()[row] ^= row % neighbours;
    EXPECT_THAT(path_of(keys), IsSupersetOf({"even-partition", "leaves-in-place"}));
  }
}

TEST_P(Routes, DenseCountsOfFewRowsInManyBins) {
  constexpr std::size_t bins = 1000000;
  for (const shape form : {shape::range, shape::equal, shape::sparse_bits}) {
    column keys = make_keys(dtype::u32, {form, 20000, bins});
    for (u32& key : std::span(keys.as<u32>(), keys.size())) key %= bins + 100;
    for (const bool direct : {true, false}) {
      thresholds.probe_rows = direct ? detail::tuning().probe_rows : 0;
      run_report report;
      EXPECT_TRUE(same(
          detail::make_cuda_engine(&report, thresholds)->dense_histogram(keys, {0, bins, true}),
          oracle::dense_histogram(keys, 0, bins)));
      EXPECT_THAT(report.path,
                  testing::ElementsAre(direct ? "direct-counters" : "partitioned-counters"));
    }
  }
}

TEST_P(Routes, EvenInOnePassAndTwo) {
  thresholds.one_pass_leaves = 2;
  expect_path(shape::uniform, 0, {"even-partition"});
}

TEST_P(Routes, AKeyThatOverfillsAnEvenLeaf) {
  column keys = make_keys(dtype::u64, {shape::uniform, usual_rows});
  const column shown = disguised({shape::equal, usual_rows}, {shape::uniform, usual_rows});
  std::ranges::copy(std::span(shown.as<u64>(), 6000), keys.as<u64>());
  EXPECT_THAT(path_of(keys), IsSupersetOf({"even-partition", "oversized-leaves"}));
}

TEST_P(Routes, TheGroupingStageTakesWhatIsLeft) {
  thresholds.dictionary_rows = detail::unlimited;
  expect_path(shape::sparse_bits, 0, {"one-pass-partition"});
  expect_path(shape::zipf, 1 << 24, {"one-pass-partition"});
}

TEST_P(Routes, EachNumberOfPasses) {
  // Small leaves give each pass several buckets to make.
  thresholds.leaf_rows = 300;
  for (const std::size_t passes : {1, 2, 3}) {
    const std::string path = force_passes(passes);
    expect_groups(make_keys(dtype::u32, {shape::uniform, 40000}), {path});
    expect_groups(make_keys(dtype::i64, {shape::zipf, 40000, 1 << 16}), {path});
  }
}

TEST_P(Routes, OversizedLeavesAndLongListsOfPieces) {
  // Even three passes make only 27 buckets, so some must be oversized whatever the sample.
  thresholds.pass_buckets = 3;
  thresholds.leaf_rows = 500;
  thresholds.tile_rows = 20;
  for (const std::size_t passes : {1, 2, 3}) {
    const std::string path = force_passes(passes);
    for (const shape form : {shape::clustered, shape::zipf, shape::sorted})
      expect_groups(make_keys(dtype::i64, {form, 20000, 1 << 12}), {path});
  }
}

TEST_P(Routes, FullLeavesOfClustersWithinClusters) {
  const std::string path = force_passes(2);
  thresholds.pass_buckets = 16;
  column keys = make_keys(dtype::u64, {shape::sparse_bits, 60000});
  expect_groups(keys, {path});
  for (u64& key : std::span(keys.as<u64>(), keys.size())) key &= 0x8421084210842109U;
  expect_groups(keys, {path});
}

TEST_P(Routes, TheLeastAndGreatestCodesAsSplitters) {
  column keys = make_keys(dtype::u64, {shape::uniform, 60000});
  for (std::size_t row = 0; row < keys.size(); row += 3)
    keys.as<u64>()[row] = row % 2 == 0 ? 0 : ~u64{0};
  for (const std::size_t passes : {1, 2, 3}) expect_groups(keys, {force_passes(passes)});
}

TEST_P(Routes, WideKeysBehindANarrowSample) {
  const column keys = disguised({shape::uniform, usual_rows}, {shape::range, usual_rows, 10});
  EXPECT_THAT(path_of(keys), IsSupersetOf({"shared-counters", "spill"}));
  thresholds.spare_spill_rows = 100;
  EXPECT_THAT(path_of(keys), IsSupersetOf({"shared-counters", "spill-overflow"}));
}

TEST_P(Routes, DisorderBehindASortedSample) {
  EXPECT_THAT(
      path_of(disguised({shape::uniform, usual_rows}, {shape::sorted, usual_rows, usual_rows})),
      IsSupersetOf({"sorted-runs", "even-partition"}));
}

TEST_P(Routes, OneKeyBehindAnEvenSample) {
  const column keys = disguised({shape::equal, usual_rows}, {shape::uniform, usual_rows});
  EXPECT_THAT(path_of(keys), testing::Contains("one-pass-partition"));
  thresholds.narrow_bins = 0;  // Then the truth comes out only after the first pass.
  thresholds.one_pass_leaves = 2;
  EXPECT_THAT(path_of(keys), testing::Contains("one-pass-partition"));
}

TEST_P(Routes, PeriodsThatMatchASampleStride) {
  for (const u64 period : {2, 32, 36, 37, 64, 1024, 4096, 4097}) {
    std::vector<u32> keys(std::size_t{64} * 4096);
    for (std::size_t row = 0; row < keys.size(); ++row)
      keys[row] = row % period == 0 ? 7 : row % period * 999983;
    EXPECT_THAT(path_of(keys), testing::Not(testing::Contains("spill-overflow"))) << period;
  }
}

TEST_P(Routes, ReductionsOfFewKeysStayInPlaceUnlessOneIsMissed) {
  constexpr std::size_t more_than_sampled = 500000;
  const column values = make_values(dtype::f64, more_than_sampled, 1);
  column keys = make_keys(dtype::u32, {shape::scattered, more_than_sampled, 300});
  const auto path = [&] {
    run_report report;
    EXPECT_TRUE(same(detail::make_cuda_engine(&report, thresholds)
                         ->reduce({keys, values}, kvtool::mean, input_order::any),
                     oracle::reduce({keys, values}, kvtool::mean)));
    return report.path;
  };
  EXPECT_THAT(path(), testing::ElementsAre("dictionary"));
  keys.as<u32>()[more_than_sampled - 1] = 5;
  EXPECT_THAT(path(), IsSupersetOf({"dictionary", "one-pass-partition"}));
}

TEST_P(Routes, FoldsInTheLeavesReportAnOverflow) {
  force_passes(1);
  for (const u64 distinct : {2, 50000}) {
    const column keys = make_keys(dtype::i64, {shape::scattered, usual_rows, distinct});
    EXPECT_THROW(detail::make_cuda_engine(nullptr, thresholds)
                     ->reduce({keys, keys}, kvtool::sum, input_order::any),
                 overflow_error);
  }
}

TEST_P(Routes, SumsWhoseValuesDefeatAGuessOfTheirScale) {
  constexpr std::size_t rows = 300000;
  const auto on_gpu = detail::make_cuda_engine(nullptr, thresholds);
  const auto on_cpu = detail::make_cpu_engine();
  // Few keys are folded behind a dictionary, and more of them in the leaves.
  for (const u64 distinct : {100, 8000}) {
    const column keys = make_keys(dtype::u64, {shape::periodic, rows, distinct});
    for (const int scale : {-1060, -1000, 0, 13, 960, 990}) {
      for (const double odd_one : {0.0, 0x1p-70, 0x1p+24, 0x1p+60, HUGE_VAL}) {
        column values = make_values(dtype::f64, rows, 1);
        values.as<double>()[rows - 7] = 1.1 * odd_one;
        for (double& value : std::span(values.as<double>(), rows)) value = std::ldexp(value, scale);
        ASSERT_TRUE(same(on_gpu->reduce({keys, values}, kvtool::sum, input_order::any),
                         on_cpu->reduce({keys, values}, kvtool::sum, input_order::any)))
            << distinct << " keys at scale " << scale << " with " << odd_one;
      }
    }
  }
}

TEST_P(Routes, LookUpsInTablesOfEachSizeAndOrder) {
  thresholds.partitioned_queries = 0;
  const auto path = [&](std::size_t rows, shape form) {
    run_report report;
    for (const dtype type : {dtype::f32, dtype::i64}) {
      const column_table table{make_keys(type, {form, rows, rows}), make_values(type, rows, 1)};
      const column queries = make_keys(type, {form, 2 * rows, rows});
      const column fill = make_values(type, 1, 2);
      EXPECT_TRUE(same(detail::make_cuda_engine(&report, thresholds)
                           ->expand_by_key(view_of(table), queries, fill),
                       oracle::expand_by_key(view_of(table), queries, fill)));
    }
    return report.path;
  };
  for (const shape form : {shape::sorted, shape::zipf, shape::clustered, shape::sparse_bits}) {
    for (const std::size_t rows : {1, 4096})
      EXPECT_THAT(path(rows, form), testing::Each("shared-table"));
    thresholds.indexed_queries = 0;
    EXPECT_THAT(path(30000, form), testing::Contains("search-index"));
    thresholds.indexed_queries = detail::unlimited;
    EXPECT_THAT(path(30000, form), testing::Contains("binary-search"));
  }
}

TEST_P(Routes, DifferencesMergeIfTheLongerSideIsSorted) {
  const column values = make_values(dtype::f64, usual_rows, 1);
  const column sorted = make_keys(dtype::u32, {shape::sorted, usual_rows, usual_rows});
  const column even = make_keys(dtype::u32, {shape::uniform, usual_rows});
  run_report report;
  EXPECT_TRUE(same(
      detail::make_cuda_engine(&report, thresholds)->diff({sorted, values}, {even, values}, {}),
      oracle::diff({sorted, values}, {even, values}, join_kind::outer)));
  EXPECT_THAT(report.path,
              testing::ElementsAre("already-sorted", "one-pass-partition", "merge-path"));
}

TEST_P(Routes, DifferencesAreFoldedInTheLeavesOfEachPass) {
  thresholds.merged_rows = detail::unlimited;
  thresholds.leaf_rows = 300;
  const column a = make_keys(dtype::i64, {shape::zipf, 30000, 1 << 14});
  const column b = make_keys(dtype::i64, {shape::zipf, 9000, 1 << 14, 5});
  // So few buckets leave oversized leaves.
  for (const std::size_t buckets : {detail::unlimited, std::size_t{3}}) {
    thresholds.pass_buckets = buckets;
    for (const auto& [passes, type, join] : {std::tuple(1, dtype::f32, join_kind::outer),
                                             {2, dtype::f64, join_kind::left},
                                             {3, dtype::i32, join_kind::inner},
                                             {2, dtype::i64, join_kind::outer}}) {
      const std::string path = force_passes(passes);
      const column left = make_values(type, a.size(), 1);
      const column right = make_values(type, b.size(), 2);
      run_report report;
      EXPECT_TRUE(
          same(detail::make_cuda_engine(&report, thresholds)->diff({a, left}, {b, right}, {join}),
               oracle::diff({a, left}, {b, right}, join)));
      EXPECT_THAT(report.path, testing::ElementsAre(path));
    }
  }
}

TEST_P(Routes, ATableIsPartitionedWithItsQueries) {
  thresholds.leaf_rows = 300;
  thresholds.partitioned_queries = 3;
  const column fill = make_values(dtype::i32, 1, 2);
  for (const std::size_t buckets : {detail::unlimited, std::size_t{3}}) {
    thresholds.pass_buckets = buckets;
    for (const std::size_t passes : {1, 2, 3}) {
      const std::string path = force_passes(passes);
      // Frequent keys repeat in the table, and many queries are not in it.
      const column_table table{make_keys(dtype::u64, {shape::zipf, 12000, 1 << 16}),
                               make_values(dtype::i32, 12000, 1)};
      const column queries = make_keys(dtype::u64, {shape::zipf, 25000, 1 << 16, 9});
      run_report report;
      EXPECT_TRUE(same(detail::make_cuda_engine(&report, thresholds)
                           ->expand_by_key(view_of(table), queries, fill),
                       oracle::expand_by_key(view_of(table), queries, fill)));
      EXPECT_THAT(report.path, IsSupersetOf<std::string>({"partitioned-search", path}));
    }
  }
}

TEST_P(Routes, MergedDifferencesOfHalvesWithRepeatedKeysKeepTheirType) {
  const column keys = make_keys(dtype::u32, {shape::zipf, usual_rows, 1 << 20});
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    const column left = make_values(type, usual_rows, 1);
    const column right = make_values(type, usual_rows, 2);
    run_report report;
    const column_table found =
        detail::make_cuda_engine(&report, thresholds)->diff({keys, left}, {keys, right}, {});
    EXPECT_TRUE(same(found, detail::make_cpu_engine()->diff({keys, left}, {keys, right}, {})));
    EXPECT_THAT(report.path, testing::Contains("merge-path"));
  }
}

}  // namespace
}  // namespace kvtool::test
