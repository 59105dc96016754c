#include <cmath>

#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class Reduce : public on_each_backend {
 protected:
  /// The result for values that all have the key 1.
  column of_one_key(column_view values, reduce_op op) {
    return engine->reduce({std::vector<i32>(values.size(), 1), values}, op, input_order::any)
        .values;
  }
};
RUN_ON_EACH_BACKEND(Reduce);

TEST_P(Reduce, MatchesOracleAroundTileEdges) {
  constexpr std::array ops{reduce_op::sum, reduce_op::min,  reduce_op::mean, reduce_op::max,
                           reduce_op::sum, reduce_op::mean, reduce_op::min};
  std::size_t turn = 0;
  for (const input_case& input : edge_cases()) {
    const reduce_op op = ops.at(++turn % ops.size());
    const column_table rows{input.keys(),
                            make_values(all_types.at(turn / 3 % 10), input.recipe.rows, turn)};
    const column_table expected = oracle::reduce(view_of(rows), op);
    ASSERT_TRUE(same(engine->reduce(view_of(rows), op, input_order::any), expected)) << input;
    if (turn % 3 != 0) continue;
    ASSERT_TRUE(same(
        engine->reduce(view_of(oracle::sorted(view_of(rows))), op, input_order::sorted), expected))
        << input;
  }
}

TEST_P(Reduce, IntegerSumsAreExactOrAnError) {
  EXPECT_TRUE(same(of_one_key(of<i8>({100, 100, 100}), kvtool::sum), of<i64>({300})));
  const column twice = of<i64>({INT64_MAX, INT64_MAX});
  EXPECT_TRUE(same(of_one_key(twice, kvtool::mean), of({9.223372036854776e18})));
  EXPECT_ERROR(of_one_key(twice, kvtool::sum), overflow_error, "key 1 overflows i64");
  EXPECT_TRUE(
      same(of_one_key(of<u64>({INT64_MAX, INT64_MAX}), kvtool::sum), of<u64>({UINT64_MAX - 1})));
  EXPECT_TRUE(same(of_one_key(of<i64>({INT64_MAX, INT64_MAX, INT64_MIN}), kvtool::sum),
                   of<i64>({INT64_MAX - 1})));
}

TEST_P(Reduce, NanPropagates) {
  EXPECT_TRUE(same(of_one_key(of<float>({1, -NAN, 2}), kvtool::min), of<float>({NAN})));
  EXPECT_TRUE(same(of_one_key(of<double>({1, NAN, 2}), kvtool::max), of<double>({NAN})));
  EXPECT_TRUE(
      same(of_one_key(of<float>({1, INFINITY, -INFINITY}), kvtool::sum), of<double>({NAN})));
}

TEST_P(Reduce, AFloatSumHasOneBitPattern) {
  std::vector<double> values(1000000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i);
  const column expected =
      host::reduce({std::vector<u8>(values.size()), values}, kvtool::sum, {}, backend::cpu).values;
  EXPECT_NEAR(expected.as<double>()[0], std::sin(499999.5) * std::sin(500000.0) / std::sin(0.5),
              1e-12);
  // Only on a GPU does the order of arrival vary.
  const bool varies = GetParam().name == "cuda" || GetParam().name == "cuda_eager";
  for (int run = 0; run < (varies ? 200 : 2); ++run)
    ASSERT_TRUE(same(of_one_key(values, kvtool::sum), expected));
}

TEST_P(Reduce, FalseHintIsAnError) {
  EXPECT_ERROR(engine->reduce({of({1, 5, 1}), of({1, 1, 1})}, kvtool::sum, input_order::sorted),
               unsorted_input, "row 3 ");
}

}  // namespace
}  // namespace kvtool::test
