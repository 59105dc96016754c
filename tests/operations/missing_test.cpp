// Missing keys and values in the host calls. What lies under a missing row is chosen to do harm.
#include <optional>

#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

using holed_rows = std::vector<std::optional<i64>>;
constexpr std::nullopt_t no_value = std::nullopt;

column holed(const holed_rows& rows) {
  column all(dtype::i64, rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    all.as<i64>()[row] = rows[row].value_or(INT64_MAX - static_cast<i64>(row));
    if (!rows[row]) all.set_missing(row);
  }
  return all;
}

holed_rows cells_of(const column& rows) {
  holed_rows all;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    all.emplace_back(rows.type() == dtype::f64 ? static_cast<i64>(rows.as<double>()[row])
                                               : rows.as<i64>()[row]);
    if (rows.is_missing(row)) all.back().reset();
  }
  return all;
}

class MissingRows : public on_tuned_backends {};
RUN_ON_TUNED_BACKENDS(MissingRows);

TEST_P(MissingRows, MissingKeysAreOneGroupLast) {
  const column keys = holed({no_value, 0, 7, no_value, 0});
  const column_table counted = tuned().histogram(keys, input_order::any);
  EXPECT_EQ(cells_of(counted.keys), (holed_rows{0, 7, no_value}));
  EXPECT_EQ(cells_of(counted.values), (holed_rows{2, 1, 2}));
  EXPECT_EQ(cells_of(host::top(keys, 2, input_order::any, tuned().how).keys),
            (holed_rows{0, no_value}));
  const host::grouping pairs = host::group_by({keys, holed({1, no_value, 1, 1, 2})}, tuned().how);
  EXPECT_EQ(cells_of(pairs.keys(0)), (holed_rows{0, 0, 7, no_value}));
  EXPECT_EQ(cells_of(pairs.keys(1)), (holed_rows{2, no_value, 1, 1}));

  column words(std::array{"", "x", "y"});
  words.set_missing(1);
  const column found = tuned().histogram(words, input_order::any).keys;
  EXPECT_THAT(found.to_strings(), testing::ElementsAre("", "y", ""));
  EXPECT_TRUE(found.is_missing(2) && !found.is_missing(0));
}

TEST_P(MissingRows, AMissingKeyMatchesNothingExceptInADifference) {
  const column left = holed({no_value, 0});
  const column right = holed({0, no_value});
  const auto pairs = host::join(left, right, join_kind::outer, tuned().how);
  EXPECT_EQ(cells_of(pairs.left), (holed_rows{0, 1, -1}));
  EXPECT_EQ(cells_of(pairs.right), (holed_rows{-1, 0, 1}));
  EXPECT_TRUE(same(host::isin(left, right, tuned().how), of<u8>({0, 1})));
  const column_table change = tuned().diff({left, of({5, 6})}, {right, of({1, 3})}, {});
  EXPECT_EQ(cells_of(change.keys), (holed_rows{0, no_value}));
  EXPECT_EQ(cells_of(change.values), (holed_rows{5, 2}));
}

TEST_P(MissingRows, EachAggregatePassesOverMissingValues) {
  const column keys = holed({1, 1, 1, 3, 1, 3});
  const column values = holed({no_value, 4, 2, no_value, no_value, no_value});
  const host::grouping groups = host::group_by(keys, tuned().how);
  for (const auto& [op, of_one] : {std::pair<reduce_op, i64>(sum, 6),
                                   {mean, 3},
                                   {kvtool::min, 2},
                                   {kvtool::max, 4},
                                   {first, 4},
                                   {last, 2},
                                   {median, 3},
                                   {stddev, 1},
                                   {argmin, 2},
                                   {argmax, 1},
                                   {count, 2},
                                   {distinct, 2}}) {
    SCOPED_TRACE(detail::facts_of(op).name);
    const std::optional<i64> of_three =
        op == count || op == distinct ? std::optional<i64>(0) : no_value;
    EXPECT_EQ(cells_of(tuned().reduce({keys, values}, op, input_order::any).values),
              (holed_rows{of_one, of_three}));
    EXPECT_EQ(cells_of(groups.reduce(values, op)), (holed_rows{of_one, of_three}));
    const i64 empty = op == argmin || op == argmax ? -1 : 0;
    EXPECT_EQ(cells_of(host::dense_reduce({keys, values}, op, {1}, tuned().how)),
              (holed_rows{of_one, empty, of_three}));
  }
  EXPECT_EQ(cells_of(groups.cumsum(values)),
            (holed_rows{no_value, 4, 6, no_value, no_value, no_value}));
  EXPECT_EQ(cells_of(groups.rank(values)),
            (holed_rows{no_value, 1, 0, no_value, no_value, no_value}));
  EXPECT_EQ(cells_of(groups.rank(values, true)),
            (holed_rows{no_value, 0, 1, no_value, no_value, no_value}));
  EXPECT_ERROR(
      tuned().reduce({holed({8, 8, 8}), holed({INT64_MAX, no_value, 1})}, sum, input_order::any),
      overflow_error, "key 8 ");
}

TEST_P(MissingRows, ADifferenceIsMissingWhereASideHasNoValue) {
  const column_table change = tuned().diff({holed({1, 1, 2, 3}), holed({5, no_value, no_value, 1})},
                                           {holed({1, 2, 3, 4}), holed({2, 2, no_value, 9})}, {});
  EXPECT_EQ(cells_of(change.values), (holed_rows{3, no_value, no_value, -9}));
}

TEST_P(MissingRows, ValuesThatOnlyMoveStayMissing) {
  const column values = holed({no_value, 5});
  EXPECT_EQ(cells_of(tuned().expand(values, of({2, 1}))), (holed_rows{no_value, no_value, 5}));
  EXPECT_EQ(cells_of(tuned().expand_by_key({of({1, 2}), values}, of({2, 1, 3}), of({-1}))),
            (holed_rows{5, no_value, -1}));
  EXPECT_ERROR(tuned().expand(of({2, 1}), values), invalid_argument, "a count is missing");
}

TEST_P(MissingRows, AMissingKeyHasNoBin) {
  const column keys = holed({1, no_value, 1});
  EXPECT_ERROR(tuned().dense_histogram(keys, {}), key_out_of_range, "(missing)");
  EXPECT_EQ(cells_of(tuned().dense_histogram(keys, {.drop_outside = true})), (holed_rows{0, 2}));
  EXPECT_ERROR(host::group_by(host::rows_of(keys, 3)), invalid_argument, "matrix");
}

}  // namespace
}  // namespace kvtool::test
