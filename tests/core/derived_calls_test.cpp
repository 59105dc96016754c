#include <kvtool/kvtool.hpp>

#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

class DerivedCalls : public testing::TestWithParam<backend> {
 protected:
  void SetUp() override {
    if (GetParam() == backend::cuda) {
      SKIP_WITHOUT_GPU();
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Host, DerivedCalls, testing::Values(backend::cpu, backend::cuda),
                         [](const auto& test) { return test.index == 0 ? "cpu" : "cuda"; });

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
