// The routes that move no row, since a key's rank is one read away, and what makes them give up.
#include <kvtool/host_group_by.hpp>

#include <cmath>
#include <span>

#include "gpu/routes.hpp"

namespace kvtool::test {
namespace {

using route_names = std::vector<std::string>;

constexpr std::size_t ranked_rows = 100000;

/// Returns the routes of a sum, a mean and a difference, if all three took the same.
route_names fold_in_place(detail::tuning thresholds, column_view keys, column_view values) {
  thresholds.probe_rows = detail::unlimited;
  const table_view rows{keys, values};
  const std::size_t half = keys.size() / 3;
  const table_view a{keys.slice(0, half), values.slice(0, half)};
  const table_view b{keys.slice(half, keys.size() - half), values.slice(half, keys.size() - half)};
  const auto on_cpu = detail::make_cpu_engine();
  std::array<run_report, 3> reports;
  const auto on_gpu = [&](std::size_t call) {
    reports.at(call).seed = 7;
    return detail::make_cuda_engine(&reports.at(call), thresholds);
  };
  EXPECT_TRUE(same(on_gpu(0)->reduce(rows, kvtool::sum, input_order::any),
                   on_cpu->reduce(rows, kvtool::sum, input_order::any)));
  EXPECT_TRUE(same(on_gpu(1)->reduce(rows, kvtool::mean, input_order::any),
                   on_cpu->reduce(rows, kvtool::mean, input_order::any)));
  EXPECT_TRUE(same(on_gpu(2)->diff(a, b, {}), on_cpu->diff(a, b, {})));
  EXPECT_EQ(reports[0].path, reports[1].path);
  EXPECT_EQ(reports[0].path, reports[2].path);
  return reports[0].path;
}

/// Skewed keys over a range whose totals do not fit shared memory.
column skewed_in_a_range() {
  column keys = make_keys(dtype::i64, {data::shape::zipf, ranked_rows, 1 << 16});
  for (i64& key : std::span(keys.as<i64>(), keys.size())) key %= 200000;
  return keys;
}

TEST_P(Routes, NarrowKeysAreRankedInPlaceUnlessOneStrays) {
  using data::shape;
  thresholds.probe_rows = detail::unlimited;
  for (const dtype type : {dtype::u32, dtype::i64}) {
    for (const shape form : {shape::range, shape::low_bits})
      expect_groups(make_keys(type, {form, 60000, 20000}), {"in-place"});
    expect_groups(make_keys(type, {shape::outliers, 60000, 50000}), {"one-pass-partition"});
  }
  // Windows that are cut short by either end of the codes, and a key that lacks the shared bits.
  for (const u64 flip : {u64{0}, ~u64{0}}) {
    column keys = make_keys(dtype::u64, {shape::low_bits, 60000, 50000});
    for (u64& key : std::span(keys.as<u64>(), keys.size())) key ^= flip;
    expect_groups(keys, {"in-place"});
    keys.as<u64>()[12345] ^= 1;
    expect_groups(keys, {"in-place"});
  }
}

TEST_P(Routes, FewWideKeysAreRankedInPlaceUnlessOneIsMissed) {
  thresholds.probe_rows = detail::unlimited;
  column keys = make_keys(dtype::u64, {data::shape::scattered, ranked_rows, 20});
  const column values = make_values(dtype::f32, ranked_rows, 1);
  expect_groups(keys, {"in-place"});
  EXPECT_EQ(fold_in_place(thresholds, keys, values), route_names{"in-place"});
  keys.as<u64>()[777] = 5;
  expect_groups(keys, {"in-place"});
  EXPECT_EQ(fold_in_place(thresholds, keys, values),
            (route_names{"in-place", "one-pass-partition"}));
  // This groups the keys for nothing but themselves.
  thresholds.partitioned_queries = 0;
  run_report report;
  const column found = host::isin(column_view(of<u64>({6, 5})), column_view(keys),
                                  detail::make_cuda_engine(&report, thresholds)->how);
  EXPECT_TRUE(same(found, of<std::uint8_t>({0, 1})));
  EXPECT_THAT(report.path, testing::Contains("in-place"));
}

TEST_P(Routes, ValuesOfEachTypeAreTotalledInPlace) {
  const column few = make_keys(dtype::u32, {data::shape::range, ranked_rows, 300});
  const column many = skewed_in_a_range();
  for (const dtype type : {dtype::f32, dtype::f64, dtype::i32, dtype::u32, dtype::i64}) {
    const column values = make_values(type, ranked_rows, 1);
    EXPECT_EQ(fold_in_place(thresholds, few, values), route_names{"in-place"}) << name_of(type);
    EXPECT_EQ(fold_in_place(thresholds, many, values), route_names{"in-place"}) << name_of(type);
  }
}

TEST_P(Routes, ValuesThatNoOneScaleHoldsAreLeftToThePartition) {
  const column keys = skewed_in_a_range();
  for (const double odd_one : {0x1.1p-200, 0x1p+150, HUGE_VAL, std::nan("")}) {
    column values = make_values(dtype::f64, ranked_rows, 1);
    values.as<double>()[ranked_rows - 7] = odd_one;
    EXPECT_EQ(fold_in_place(thresholds, keys, values),
              (route_names{"in-place", "one-pass-partition"}));
  }
  column zeros = make_values(dtype::f32, ranked_rows, 1);
  for (float& value : std::span(zeros.as<float>(), ranked_rows)) value *= 0;
  EXPECT_EQ(fold_in_place(thresholds, keys, zeros), route_names{"in-place"});
}

TEST_P(Routes, AnOverflowInPlaceIsReported) {
  thresholds.probe_rows = detail::unlimited;
  const column keys = make_keys(dtype::i64, {data::shape::scattered, ranked_rows, 5});
  run_report report;
  EXPECT_THROW(detail::make_cuda_engine(&report, thresholds)
                   ->reduce({keys, keys}, kvtool::sum, input_order::any),
               overflow_error);
  EXPECT_EQ(report.path, route_names{"in-place"});
}

TEST_P(Routes, ANarrowTableIsRankedUnlessAKeyStrays) {
  constexpr std::size_t rows = 30000;
  const column queries = make_keys(dtype::i64, {data::shape::range, 9 * rows, 5 * rows, 3});
  const column fill = make_values(dtype::i16, 1, 2);
  column_table table{make_keys(dtype::i64, {data::shape::range, rows, 3 * rows}),
                     make_values(dtype::i16, rows, 1)};
  const auto last_route = [&] {
    run_report report;
    EXPECT_TRUE(same(
        detail::make_cuda_engine(&report, thresholds)->expand_by_key(view_of(table), queries, fill),
        oracle::expand_by_key(view_of(table), queries, fill)));
    EXPECT_THAT(report.path, testing::Contains("presence-bitmap"));
    return report.path.back();
  };
  EXPECT_EQ(last_route(), "presence-bitmap");
  // Now no key repeats.
  for (std::size_t row = 0; row < rows; ++row)
    table.keys.as<i64>()[row] = static_cast<i64>(row * 7919 % rows) * 3 - 500;
  EXPECT_EQ(last_route(), "presence-bitmap");
  table.keys.as<i64>()[1] = i64{1} << 40;
  EXPECT_NE(last_route(), "presence-bitmap");
}

}  // namespace
}  // namespace kvtool::test
