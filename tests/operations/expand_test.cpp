#include <array>

#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class Expand : public on_each_backend {};
RUN_ON_EACH_BACKEND(Expand);

TEST_P(Expand, WorkedExample) {
  const column_table table = table_of<i32, i32>({0, 2, 4, 5, 6, 7}, {3, 2, 1, 4, 2, 3});
  const column rows = engine->expand(table.keys, table.values);
  EXPECT_TRUE(same(rows, of<i32>({0, 0, 0, 2, 2, 4, 5, 5, 5, 5, 6, 6, 7, 7, 7})));
  EXPECT_TRUE(same(engine->expand_by_key(view_of(table), rows, of<i32>({0})),
                   of<i32>({3, 3, 3, 2, 2, 1, 4, 4, 4, 4, 2, 2, 3, 3, 3})));
}

TEST_P(Expand, ZeroCountsGiveNoRows) {
  EXPECT_TRUE(
      same(engine->expand(of<u16>({9, 8, 7, 6, 5}), of<u8>({0, 2, 0, 1, 0})), of<u16>({8, 8, 6})));
  EXPECT_TRUE(same(engine->expand(of<u16>({9, 8}), of<u8>({0, 0})), of<u16>({})));
}

TEST_P(Expand, KeepsValuesBitForBit) {
  EXPECT_TRUE(same(engine->expand(of<float>({-0.0F, -NAN}), of<i32>({2, 1})),
                   of<float>({-0.0F, -0.0F, -NAN})));
}

TEST_P(Expand, MatchesOracleAroundTileEdges) {
  constexpr std::array<u64, 3> largest{1, 2, 20};
  std::size_t turn = 0;
  for (const input_case& input : edge_cases()) {
    const column values = input.keys();
    const column counts = make_counts(all_types.at(turn % 8), values.size(), largest.at(turn % 3));
    ASSERT_TRUE(same(engine->expand(values, counts), oracle::expand(values, counts))) << input;
    ++turn;
  }
}

TEST_P(Expand, HugeCountsAmongZeros) {
  const column values = make_keys(dtype::u32, {data::shape::unique, 9000});
  std::vector<i64> counts(values.size());
  counts[0] = 32768;
  counts[2047] = 65536;
  counts[2048] = 1;
  counts[8999] = 100001;
  EXPECT_TRUE(same(engine->expand(values, counts), oracle::expand(values, counts)));
}

TEST_P(Expand, NegativeCountNamesItsRow) {
  EXPECT_ERROR(engine->expand(of<i32>({1, 2, 3}), of<i8>({3, -2, 1})), negative_count, "row 2 ");
  std::vector<i32> counts(10000, 1);
  counts[7000] = counts[9000] = -1;
  EXPECT_ERROR(engine->expand(counts, counts), negative_count, "row 7001 ");
}

TEST_P(Expand, OverflowNamesItsRow) {
  constexpr i64 quarter = i64{1} << 62;
  EXPECT_ERROR(engine->expand(of<i32>({1, 2, 3, 4}), of<i64>({quarter, quarter, quarter, quarter})),
               overflow_error, "row 2;");
  EXPECT_ERROR(engine->expand(of<i32>({1, 2}), of<u64>({~u64{0}, 2})), overflow_error, "row 1;");
}

TEST_P(Expand, AResultTooLargeForMemoryIsAnError) {
  EXPECT_ERROR(engine->expand(of<i64>({1}), of<i64>({i64{1} << 50})), out_of_memory,
               "out of memory");
}

TEST_P(Expand, ByKeySkipsUnusedKeysAndFillsMissingOnes) {
  const column_table table = table_of<i32, i64>({1, 2, 3}, {10, 20, 30});
  EXPECT_TRUE(same(engine->expand_by_key(view_of(table), of<i32>({1, 1, 3}), of<i64>({0})),
                   of<i64>({10, 10, 30})));
  EXPECT_TRUE(same(engine->expand_by_key(view_of(table), of<i32>({4, 2, 0}), of<i64>({-1})),
                   of<i64>({-1, 20, -1})));
}

TEST_P(Expand, ByKeyMatchesOracle) {
  std::size_t turn = 0;
  for (input_case input : edge_cases()) {
    if (++turn % 3 != 0) continue;
    const column_table table{input.keys(),
                             make_values(all_types.at(turn % 10), input.recipe.rows, turn)};
    const column fill = make_values(table.values.type(), 1, 0);
    input.recipe.rows += 500;
    const column rows = input.keys();
    ASSERT_TRUE(same(engine->expand_by_key(view_of(table), rows, fill),
                     oracle::expand_by_key(view_of(table), rows, fill)))
        << input;
  }
}

TEST_P(Expand, ByKeyInSortedTablesOfEveryShape) {
  std::size_t turn = 0;
  for (const data::shape_info& shape : data::shapes) {
    for (const dtype type : {dtype::i32, dtype::u64, dtype::f64}) {
      const data::recipe recipe{shape.id, 6000, 3000};
      const column_table counted = oracle::histogram(make_keys(type, recipe));
      // Half of these are new draws, which the table may lack.
      const column rows = make_keys(type, {shape.id, 2 * recipe.rows, recipe.distinct});
      const column repeated = oracle::expand(counted.keys, counted.values);
      for (const column_view keys : {column_view(counted.keys), column_view(repeated)}) {
        const column values = make_values(all_types.at(++turn % 10), keys.size(), 1);
        const column fill = make_values(values.type(), 1, 0);
        ASSERT_TRUE(same(engine->expand_by_key({keys, values}, rows, fill),
                         oracle::expand_by_key({keys, values}, rows, fill)))
            << input_case{type, recipe} << ", " << keys.size() << " in the table";
      }
    }
  }
}

TEST_P(Expand, ByKeyInClustersWithinClusters) {
  std::vector<u64> keys{0};
  for (u64 row = 1; row < 27000; ++row)
    keys.push_back(row / 900 << 50 | row / 30 % 30 << 25 | row % 30 * 2);
  keys.push_back(~u64{0});
  std::vector<u64> rows;
  for (const u64 key : keys) rows.insert(rows.end(), {key - 1, key, key + 1});
  const column values = make_values(dtype::i64, keys.size(), 1);
  EXPECT_TRUE(same(engine->expand_by_key({keys, values}, rows, of<i64>({-1})),
                   oracle::expand_by_key({keys, values}, rows, of<i64>({-1}))));
}

}  // namespace
}  // namespace kvtool::test
