#include <bit>
#include <limits>

#include "columns/dtypes.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class Histogram : public on_each_backend {};
RUN_ON_EACH_BACKEND(Histogram);

TEST_P(Histogram, WorkedExample) {
  const column keys = of<i32>({1, 1, 1, 1, 2, 2, 3, 3, 5, 5, 6, 7});
  for (const input_order order : {input_order::any, input_order::sorted}) {
    EXPECT_TRUE(same(engine->histogram(keys, order),
                     table_of<i32, i64>({1, 2, 3, 5, 6, 7}, {4, 2, 2, 2, 1, 1})));
  }
}

TEST_P(Histogram, MatchesOracleAroundTileEdges) {
  for (const input_case& input : edge_cases()) {
    const column keys = input.keys();
    const column_table expected = oracle::histogram(keys);
    ASSERT_TRUE(same(engine->histogram(keys, input_order::any), expected)) << input;
    const column sorted = oracle::expand(expected.keys, expected.values);
    ASSERT_TRUE(same(engine->histogram(sorted, input_order::sorted), expected)) << input;
    ASSERT_TRUE(same(keys, input.keys())) << "the input changed: " << input;
  }
}

TEST_P(Histogram, MatchesOracleOnEveryShape) {
  for (const data::shape_info& shape : data::shapes) {
    for (const input_case input : {input_case{dtype::u32, {shape.id, 70001, 50000}},
                                   input_case{dtype::i64, {shape.id, 70001, 700}}}) {
      const column keys = input.keys();
      ASSERT_TRUE(same(engine->histogram(keys, input_order::any), oracle::histogram(keys)))
          << input;
    }
  }
}

TEST_P(Histogram, EveryKeyIsLegal) {
  for (const dtype type : all_types) {
    detail::with_type(type, [&]<class T>(T) {
      using limits = std::numeric_limits<T>;
      const std::array<T, 4> extremes{limits::max(), limits::lowest(), T{0}, T(limits::max() - 1)};
      std::vector<T> keys(30000);
      for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = extremes.at(row % 7 % 4);
      EXPECT_TRUE(same(engine->histogram(keys, input_order::any), oracle::histogram(keys)))
          << name_of(type);
    });
  }
}

TEST_P(Histogram, NansAreOneKeyAndLast) {
  const auto bits = [](u32 pattern) { return std::bit_cast<float>(pattern); };
  const column keys = of(
      {bits(0xFFC00000), bits(0x3F800000), bits(0x7FC00000), bits(0xFF800000), bits(0x7FC00001)});
  EXPECT_TRUE(same(engine->histogram(keys, input_order::any),
                   table_of<float, i64>({-INFINITY, 1, NAN}, {1, 1, 3})));
}

TEST_P(Histogram, ZerosAreOneKey) {
  for (const input_order order : {input_order::any, input_order::sorted}) {
    EXPECT_TRUE(same(engine->histogram(of({-5e-324, -0.0, 0.0, -0.0, 5e-324}), order),
                     table_of<double, i64>({-5e-324, 0.0, 5e-324}, {1, 3, 1})));
  }
}

TEST_P(Histogram, RandomFloatBitsMatchOracle) {
  const column bits = make_keys(dtype::u32, {data::shape::uniform, 50000});
  const column_view keys(dtype::f32, bits.view().bytes(), bits.size());
  EXPECT_TRUE(same(engine->histogram(keys, input_order::any), oracle::histogram(keys)));
}

TEST_P(Histogram, FalseHintNamesTheFirstRowOutOfOrder) {
  EXPECT_ERROR(engine->histogram(of<i32>({1, 5, 1}), input_order::sorted), unsorted_input,
               "row 3 ");
  for (const std::size_t row : {1, 32, 1024, 16383, 16384, 16385, 49999}) {
    column keys = make_keys(dtype::u32, {data::shape::sorted, 50000, 9000});
    keys.as<u32>()[row] = keys.as<u32>()[49999] = 0;
    EXPECT_ERROR(engine->histogram(keys, input_order::sorted), unsorted_input,
                 "row " + std::to_string(row + 1) + " ");
  }
}

}  // namespace
}  // namespace kvtool::test
