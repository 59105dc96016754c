// Joins, membership and look-ups of any keys, on each site.
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

using testing::ElementsAre;

class Join : public on_tuned_backends {
 protected:
  void expect_pairs(const host::key_view& left, const host::key_view& right, column_view left_codes,
                    column_view right_codes) {
    for (const join_kind kind : {join_kind::inner, join_kind::left, join_kind::outer}) {
      const auto pairs = host::join(left, right, kind, tuned().how);
      const auto expected = oracle::join(left_codes, right_codes, kind);
      EXPECT_TRUE(same(pairs.left, expected.left));
      EXPECT_TRUE(same(pairs.right, expected.right));
    }
    EXPECT_TRUE(same(host::isin(left, right, tuned().how), oracle::isin(left_codes, right_codes)));
  }
};
RUN_ON_TUNED_BACKENDS(Join);

TEST_P(Join, MatchesTheOracleForEveryType) {
  std::size_t turn = 0;
  for (const dtype type : all_types) {
    for (const auto [left_rows, right_rows] :
         {std::array<std::size_t, 2>{0, 9}, {9, 0}, {1, 1}, {3000, 300}, {500, 9001}}) {
      const data::shape form = ++turn % 2 == 0 ? data::shape::range : data::shape::scattered;
      const column left = make_keys(type, {form, left_rows, 2000});
      const column right = make_keys(type, {form, right_rows, 1500});
      SCOPED_TRACE(testing::Message() << name_of(type) << ' ' << left_rows << ' ' << right_rows);
      expect_pairs(left, right, left, right);
    }
  }
}

TEST_P(Join, OneKeyWithManyPartners) {
  std::vector<i32> right(100000, 4);
  right[777] = 5;
  const std::vector<i32> left{5, 4, 6, 4};
  expect_pairs(left, right, left, right);
}

TEST_P(Join, KeysOfTwoTypesAndFloatKeysMeetByValue) {
  const std::vector<i16> left{3, 0, -1};
  const std::vector<double> right{-0.0, 3.5, 3, NAN};
  expect_pairs(left, right, left, right);
  expect_pairs(right, right, right, right);
  EXPECT_ERROR(host::join(of<u64>({1}), of<i64>({1})), invalid_argument, "no type that holds both");
  EXPECT_ERROR(host::join({left, left}, left), invalid_argument, "same number of columns");
}

TEST_P(Join, StringsAndCompoundKeys) {
  const column names(std::vector<std::string>{"b", "a", "b", ""});
  const column others(std::vector<std::string>{"b", "c", "", "b"});
  expect_pairs(names, others, of({2, 1, 2, 0}), of({2, 3, 0, 2}));
  expect_pairs({names, of<i64>({1, 1, 2, 1})}, {others, of<i8>({2, 1, 1, 2})}, of({21, 11, 22, 1}),
               of({22, 31, 1, 22}));
}

TEST_P(Join, RowsOfAnyWidthAreKeys) {
  constexpr std::size_t width = 40;
  constexpr std::size_t rows = 3000;
  // Rows differ in one column each, which lies anywhere.
  const column kinds = make_keys(dtype::i64, {data::shape::range, rows, 3 * width});
  std::vector<i64> cells(rows * width, i64{1} << 40);
  for (std::size_t row = 0; row < rows; ++row) {
    const i64 kind = kinds.as<i64>()[row];
    cells[row * width + kind / 3] = kind % 3 * (INT64_MAX / 2) - 1;
  }
  const column_view all = cells;
  expect_pairs(host::rows_of(all.slice(0, 50 * width), width), host::rows_of(all, width),
               kinds.view().slice(0, 50), kinds);
  const auto found = host::unique(host::rows_of(all, width), key_order::ascending, tuned().how);
  const auto expected = host::group_by(host::rows_of(all, width), backend::cpu);
  EXPECT_TRUE(same(found.keys.front(), expected.keys()));
  EXPECT_TRUE(same(found.inverse, expected.inverse()));
}

TEST_P(Join, LookUpGivesRowsStringsAndADefault) {
  const std::vector<i32> keys{7, 3, 7};
  const std::vector<i32> queries{3, 4, 7};
  const auto rows = host::lookup(keys, host::rows_of(of<i16>({1, 2, 3, 4, 5, 6}), 2), queries,
                                 of<i64>({-1}), tuned().how);
  EXPECT_TRUE(same(rows.values, of<i16>({3, 4, -1, -1, 1, 2})));
  EXPECT_TRUE(same(rows.found, of<u8>({1, 0, 1})));
  const column words(std::vector<std::string>{"x", "y", "z"});
  EXPECT_THAT(host::expand_by_key({keys, words}, queries, column(std::array{"?"}), tuned().how)
                  .to_strings(),
              ElementsAre("y", "?", "x"));
}

TEST_P(Join, AResultThatCannotFitIsRefusedWithItsSize) {
  const std::vector<u8> keys(std::size_t{1} << 20, 1);
  EXPECT_ERROR(host::join(keys, keys, join_kind::inner, tuned().how), out_of_memory,
               "1099511627776 pairs");
}

}  // namespace
}  // namespace kvtool::test
