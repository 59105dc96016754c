#include <kvtool/kvtool.hpp>

#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

class DerivedCalls : public on_cpu_and_cuda {};
RUN_ON_HOST_BACKENDS(DerivedCalls);

TEST_P(DerivedCalls, InverseAndFirstOccurrence) {
  const column keys = of<float>({NAN, 2, -NAN, -0.0F, 2});
  EXPECT_TRUE(same(host::inverse_index(keys, GetParam()),
                   table_of<float, i64>({0, 2, NAN}, {2, 1, 2, 0, 1})));
  EXPECT_TRUE(same(host::first_occurrence(keys, GetParam()).values, of<i64>({3, 1, 0})));
}

TEST_P(DerivedCalls, LookupInAnEmptyTable) {
  EXPECT_TRUE(same(host::lookup({of<i64>({}), of<i32>({})}, of<i64>({0, 5}), GetParam()).found,
                   of<u8>({0, 0})));
}

TEST_P(DerivedCalls, Merge) {
  const column_table a = table_of<i32, i8>({3, 1, 1}, {100, 100, 100});
  const column_table b = table_of<i32, i32>({2, 3}, {5, 7});
  const auto merged = [&](join_kind join) {
    return host::merge<i32, i64>(view_of(a), view_of(b), std::multiplies<>(), -1, 10, {join},
                                 GetParam())
        .values;
  };
  EXPECT_THAT(merged(join_kind::outer), testing::ElementsAre(2000, -5, 700));
  EXPECT_THAT(merged(join_kind::inner), testing::ElementsAre(700));
}

TEST_P(DerivedCalls, MergeNeverTakesAMissingKeyOrSumForZero) {
  const auto merged = [&](const column_table& a) {
    return host::merge<i32, i64>(view_of(a), view_of(a), std::plus<>(), 0, 0, {}, GetParam())
        .values;
  };
  column_table rows = table_of<i32, i32>({3, 3, 5}, {1, 2, 4});
  rows.values.set_missing(0);
  EXPECT_THAT(merged(rows), testing::ElementsAre(4, 8));
  rows.values.set_missing(1);
  EXPECT_ERROR(merged(rows), invalid_argument, "a value for each key");
  rows = table_of<i32, i32>({3, 3, 5}, {1, 2, 4});
  rows.keys.set_missing(0);
  EXPECT_ERROR(merged(rows), invalid_argument, "no missing key");
}

TEST_P(DerivedCalls, WeightsAddUpInTheirBins) {
  const auto totals = [&](const column_table& rows, const dense_options& bins) {
    return host::weighted_histogram(view_of(rows), bins, GetParam());
  };
  const column_table rows = table_of<i32, float>({2, -1, 2}, {0.5, 3, 0.25});
  EXPECT_TRUE(same(totals(rows, {-1}), of({3.0, 0.0, 0.0, 0.75})));
  EXPECT_TRUE(same(totals(rows, {1, 3, true}), of({0.0, 0.75, 0.0})));
  EXPECT_TRUE(same(totals(table_of<u8, i8>({}, {}), {}), of<i64>({})));
  EXPECT_TRUE(same(totals(table_of<u8, i8>({}, {}), {0, 2}), of<i64>({0, 0})));
  EXPECT_TRUE(same(totals(table_of<double, u8>({1, 0.5, NAN}, {7, 8, 9}), {0, std::nullopt, true}),
                   of<u64>({0, 7})));
  EXPECT_ERROR(totals(rows, {}), key_out_of_range, "key -1");
  EXPECT_ERROR(totals(table_of<i64, i8>({INT64_MAX}, {1}), {}), too_many_bins, "sparse");
  EXPECT_ERROR(totals({column(std::vector{"a"}), of({1})}, {}), invalid_argument, "keys with bins");
}

TEST_P(DerivedCalls, WeightsOfOneCount) {
  const column keys = make_keys(dtype::u32, {data::shape::range, 30000, 100000});
  EXPECT_TRUE(same(host::weighted_histogram({keys, std::vector(keys.size(), 1)}, {}, GetParam()),
                   host::dense_histogram(keys)));
}

TEST_P(DerivedCalls, WeightsFarApartAmongKeysWithoutABin) {
  const column_table rows = table_of<double, i8>(
      {-INFINITY, -0.5, 16383, 16383.5, 16384, 40000.25, 65536, 99999, 100000, 1e30, NAN},
      {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  std::vector<i64> expected(100000);
  expected[16383] = 3;
  expected[16384] = 5;
  expected[65536] = 7;
  expected[99999] = 8;
  EXPECT_TRUE(same(host::weighted_histogram(view_of(rows), {0, expected.size(), true}, GetParam()),
                   expected));
}

TEST_P(DerivedCalls, EveryEdgeFallsInTheBinItStarts) {
  const equal_bins range{-0.7, 1.9, 13};
  std::vector<double> edges;
  std::vector<float> single_edges;
  for (std::size_t bin = 0; bin <= range.bins; ++bin) {
    edges.push_back(range.edge(bin));
    single_edges.push_back(static_cast<float>(edges.back()));
  }
  std::vector<i64> expected(range.bins, 1);
  expected.back() = 2;
  EXPECT_TRUE(same(host::binned_histogram(edges, range, GetParam()), expected));
  EXPECT_TRUE(same(host::binned_histogram(single_edges, range, GetParam()), expected));
  EXPECT_THROW(host::binned_histogram(edges, {1, 1, 3}), invalid_argument);
  EXPECT_THROW(host::binned_histogram(single_edges, {1, 1 + 1e-6, 1000}), too_many_bins);
}

}  // namespace
}  // namespace kvtool::test
