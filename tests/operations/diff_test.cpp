#include <algorithm>
#include <limits>
#include <random>

#include "cuda/plan/tile_sizes.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class Diff : public on_each_backend {
 protected:
  column_table diff(const column_table& a, const column_table& b,
                    const diff_options& options = {}) {
    return engine->diff(view_of(a), view_of(b), options);
  }
};
RUN_ON_EACH_BACKEND(Diff);

TEST_P(Diff, WorkedExample) {
  const column_table a = table_of<i32, double>({1, 2, 3}, {2.1, 2.2, 2.4});
  const column_table b = table_of<i32, double>({1, 2, 4}, {2.2, 2.3, 3.1});
  EXPECT_TRUE(
      same(diff(a, b), table_of<i32, double>({1, 2, 3, 4}, {2.1 - 2.2, 2.2 - 2.3, 2.4, -3.1})));
  EXPECT_TRUE(same(diff(a, b, {join_kind::inner}).keys, of<i32>({1, 2})));
  EXPECT_TRUE(same(diff(a, b, {join_kind::left}).keys, of<i32>({1, 2, 3})));
}

TEST_P(Diff, IntegersAreExact) {
  EXPECT_TRUE(same(diff(table_of<i32, i64>({1}, {9007199254740993}), table_of<i32, i64>({2}, {4})),
                   table_of<i32, i64>({1, 2}, {9007199254740993, -4})));
  EXPECT_TRUE(same(diff(table_of<i32, u32>({1}, {3}), table_of<i32, u32>({1}, {5})),
                   table_of<i32, i64>({1}, {-2})));
}

TEST_P(Diff, DuplicatesAreSummedFirst) {
  EXPECT_TRUE(same(diff(table_of<u8, i8>({7, 7, 7}, {1, 2, 4}), table_of<u8, i8>({7, 7}, {10, 20})),
                   table_of<u8, i64>({7}, {-23})));
}

TEST_P(Diff, OnlyTheResultMustFit) {
  constexpr u64 top = std::numeric_limits<u64>::max();
  for (const std::size_t copies : {2, 5000}) {
    const column_table a{column(std::vector<i32>(copies, 1)),
                         column(std::vector<u64>(copies, top))};
    const column_table b{column(std::vector<i32>(copies, 1)),
                         column(std::vector<u64>(copies, top - 1))};
    EXPECT_TRUE(same(diff(a, b), table_of<i32, i64>({1}, {static_cast<i64>(copies)})));
  }
}

TEST_P(Diff, OverflowNamesTheKey) {
  constexpr i64 least = std::numeric_limits<i64>::min();
  const column_table b = table_of<i16, i64>({-7, 9}, {least, least});
  EXPECT_ERROR(diff(table_of<i16, i64>({-9}, {1}), b), overflow_error, "key -7 ");
  EXPECT_TRUE(same(diff(table_of<i16, i64>({-9}, {1}), b, {join_kind::left}),
                   table_of<i16, i64>({-9}, {1})));
}

TEST_P(Diff, SpecialFloats) {
  const column_table a =
      table_of<float, float>({-0.0F, 1, 2, 2, NAN}, {-0.0F, INFINITY, INFINITY, -INFINITY, 5});
  const column_table b = table_of<float, float>({-NAN, 0.0F, 1}, {1, 0, INFINITY});
  EXPECT_TRUE(same(diff(a, b), table_of<float, float>({0, 1, 2, NAN}, {0, NAN, NAN, 4})));
}

TEST_P(Diff, MatchesOracleAroundTileEdges) {
  std::size_t turn = 0;
  for (input_case input : edge_cases()) {
    if (++turn % 2 == 0) continue;
    const dtype value_type = all_types.at(turn / 2 % 10);
    const auto join = static_cast<join_kind>(turn % 3);
    const column_table a{input.keys(), make_values(value_type, input.recipe.rows, 1)};
    input.recipe.rows = turn % 7 == 0 ? 0 : input.recipe.rows * (turn % 5 + 1) / 3;
    const column_table b{input.keys(), make_values(value_type, input.recipe.rows, 2)};
    const column_table expected = oracle::diff(view_of(a), view_of(b), join);
    ASSERT_TRUE(same(diff(a, b, {join}), expected)) << input;
    ASSERT_TRUE(same(
        diff(oracle::sorted(view_of(a)), oracle::sorted(view_of(b)), {join, input_order::sorted}),
        expected))
        << input;
  }
}

TEST_P(Diff, FloatSumsDoNotDependOnRowOrder) {
  std::vector<double> values(20000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i) * std::exp2(i % 90);
  const column keys(std::vector<u32>(values.size(), 4));
  const column_table none = table_of<u32, double>({}, {});
  const column_table first = engine->diff({keys, values}, view_of(none), {});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int run = 0; run < 5; ++run) {
    std::ranges::shuffle(values, random);
    EXPECT_TRUE(same(engine->diff({keys, values}, view_of(none), {}), first));
  }
}

TEST_P(Diff, FalseHintNamesTheSideAndRow) {
  const column_table good{make_keys(dtype::u32, {data::shape::sorted, 20000, 20000}),
                          make_values(dtype::f64, 20000, 1)};
  for (const std::size_t row :
       {1U, detail::gpu::merge_stride / 2, detail::gpu::merge_stride, 19999U}) {
    column_table bad{column(good.keys.view()), column(good.values.view())};
    bad.keys.as<u32>()[row] = 0;
    const std::string place =
        " input was declared sorted, but the key in row " + std::to_string(row + 1) + " ";
    EXPECT_ERROR(diff(bad, good, {.order = input_order::sorted}), unsorted_input, "first" + place);
    EXPECT_ERROR(diff(good, bad, {.order = input_order::sorted}), unsorted_input, "second" + place);
  }
  const column_table shuffled{make_keys(dtype::u32, {data::shape::uniform, 20000}),
                              column(good.values.view())};
  EXPECT_THROW(diff(shuffled, shuffled, {.order = input_order::sorted}), unsorted_input);
}

}  // namespace
}  // namespace kvtool::test
