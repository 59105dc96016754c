// The host calls, through the umbrella header, in a file that has no Thrust.
#include <kvtool/kvtool.hpp>

#include <span>

#include "support/backends.hpp"
#include "support/columns.hpp"

#if defined(THRUST_VERSION) || defined(CUDART_VERSION)
#error "kvtool.hpp must not pull Thrust or CUDA into plain C++"
#endif

namespace kvtool::test {
namespace {

column_table diff(const column_table& a, const column_table& b) {
  return host::diff(view_of(a), view_of(b));
}

TEST(HostCalls, TakeSpansAndReportWhatRan) {
  const std::array keys{3, 1, 3};
  run_report report;
  const auto [distinct, counts] =
      host::histogram(std::span(keys), input_order::any, {backend::automatic, &report});
  EXPECT_EQ(distinct.to_vector<int>(), (std::vector{1, 3}));
  EXPECT_EQ(counts.to_vector<count_type>(), (std::vector<count_type>{1, 2}));
  EXPECT_EQ(report.ran_on, backend::cpu);
  EXPECT_THAT(report.path, testing::ElementsAre("direct-counters"));
  EXPECT_ERROR((void)counts.as<int>(), invalid_argument, "i32, not i64");
}

TEST(HostCalls, CudaWithoutAGpuIsAnError) {
  if (has_gpu()) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_ERROR(host::histogram(of({1}), input_order::any, backend::cuda), device_error,
               "cpu backend");
}

TEST(HostCalls, MixedKeysAreComparedByValue) {
  EXPECT_TRUE(same(diff(table_of<i32, i32>({-1}, {1}), table_of<u32, i32>({4294967295}, {2})),
                   table_of<i64, i64>({-1, 4294967295}, {1, -2})));
  EXPECT_TRUE(
      same(diff(table_of<i32, i32>({16777217}, {1}), table_of<float, float>({16777216}, {2})),
           table_of<double, double>({16777216, 16777217}, {-2, 1})));
  EXPECT_ERROR(diff(table_of<i64, i32>({1}, {1}), table_of<u64, i32>({1}, {1})), invalid_argument,
               "i64 and u64");
}

TEST(HostCalls, ValuesAreNeverRoundedToMeet) {
  EXPECT_ERROR(diff(table_of<i32, i64>({1}, {9007199254740993}), table_of<i32, double>({1}, {1})),
               invalid_argument, "9007199254740993");
}

TEST(HostCalls, RefuseMismatchedArguments) {
  EXPECT_ERROR(host::expand(of({1, 2}), of({1})), invalid_argument, "2 keys but 1 values");
  EXPECT_ERROR(host::expand(of({1}), of({1.0})), invalid_argument, "counts must be integers");
  EXPECT_ERROR(host::expand_by_key({of({1}), of<u8>({1})}, of({1}), of({-1})), invalid_argument,
               "-1");
}

TEST(HostCalls, TheFillIsConvertedOnlyIfThatIsExact) {
  const column_table source = table_of<i32, i8>({1}, {1});
  EXPECT_TRUE(same(host::expand_by_key(view_of(source), of({2}), of({-3.0})), of<i8>({-3})));
  EXPECT_ERROR(host::expand_by_key(view_of(source), of({2}), of({0.5})), invalid_argument, "0.5");
}

TEST(HostCalls, ColumnsGrowWithEmptyStringsAndRefuseAbsurdSizes) {
  column strings(std::vector{"ab", "c"});
  strings.resize(1);
  strings.resize(3);
  EXPECT_THAT(strings.to_strings(), testing::ElementsAre("ab", "", ""));
  EXPECT_THROW(column(dtype::f64, SIZE_MAX / 2), out_of_memory);
}

TEST(HostCalls, TheFillDefaultsToZero) {
  EXPECT_TRUE(same(host::expand_by_key({of({1}), of({2.5})}, of<i8>({1, 2})), of({2.5, 0.0})));
}

}  // namespace
}  // namespace kvtool::test
