// Every reduction, of columns and of rows of values, against the oracle. It is compiled once per
// device system, like generic_cases.hpp.
#pragma once

#include "thrust/key_cases.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

/// `view` presents the flat values as a column or a matrix.
template <class Value, class View, reduce_op... Ops>
void expect_reductions(std::size_t width, View view, reduction<Ops>... operations) {
  for (const std::size_t rows : {0, 1, 700, 20001}) {
    SCOPED_TRACE(std::to_string(rows) + " rows of " + std::to_string(width));
    const column keys = make_keys(dtype::i64, {data::shape::zipf, rows, 3000});
    const column values = make_values(dtype_of<Value>(), rows * width, rows);
    const oracle::groups expected = oracle::group_by({keys});
    const auto key_vector = upload<i64>(keys);
    const auto value_vector = upload<Value>(values);
    const auto groups = group_by(key_vector);
    const auto check = [&](auto operation) {
      const column found = download(groups.reduce(view(value_vector), operation));
      EXPECT_TRUE(same_results(found, oracle::fold(expected, values, operation, width), operation))
          << "operation " << static_cast<int>(static_cast<reduce_op>(operation));
      EXPECT_TRUE(
          same(download(kvtool::reduce(key_vector, view(value_vector), operation).values), found));
    };
    (check(operations), ...);
  }
}

struct as_a_column {
  template <class Vector>
  Vector& operator()(Vector& values) const {
    return values;  // NOLINT(bugprone-return-const-ref-from-parameter): no temporary is passed.
  }
};

template <class Value>
void expect_every_reduction() {
  expect_reductions<Value>(1, as_a_column(), kvtool::sum, kvtool::min, kvtool::max, kvtool::mean,
                           kvtool::count, kvtool::first, kvtool::last, kvtool::stddev,
                           kvtool::median, kvtool::distinct, kvtool::argmin, kvtool::argmax);
}

TEST(SUITE, EveryReductionOfNumbers) {
  REQUIRE_SYSTEM();
  expect_every_reduction<double>();
  expect_every_reduction<i8>();
  expect_reductions<bool>(1, as_a_column(), kvtool::sum, kvtool::max);
}

#if defined(KVTOOL_TEST_HALVES)
TEST(SUITE, HalvesAccumulateAsAnyFloat) {
  REQUIRE_SYSTEM();
  expect_every_reduction<__half>();
  expect_reductions<__nv_bfloat16>(1, as_a_column(), kvtool::sum, kvtool::min);
  const thrust::device_vector<i64> keys(100000, 1);
  const thrust::device_vector<__half> ones(keys.size(), 1.F);
  EXPECT_THAT(host_copy(kvtool::reduce(keys, ones, kvtool::sum).values), ElementsAre(100000));

  // Just above a tie between two halves, by less than an f32 can tell.
  const auto terms = device<__half>({2048.F, 1.F, 0x1p-24F});
  const auto three = device<i64>({1, 1, 1});
  const auto change = diff(three, terms, device<i64>({1}), device<__half>({0.F})).values;
  EXPECT_EQ(static_cast<float>(host_copy(change).at(0)), 2050);
  thrust::device_vector<__half> rounded(1);
  group_by(three).reduce(terms.begin(), rounded.begin(), kvtool::sum);
  EXPECT_EQ(static_cast<float>(host_copy(rounded).at(0)), 2050);
}
#endif

TEST(SUITE, RowsOfValuesAreReducedColumnByColumn) {
  REQUIRE_SYSTEM();
  for (const std::size_t width : {1, 3, 33}) {
    expect_reductions<float>(
        width, [=](const auto& values) { return rows_of(values, width); }, kvtool::sum, kvtool::max,
        kvtool::count, kvtool::last, kvtool::median);
  }
}

/// Two columns, of which the first has its total and both extremes asked for.
template <class Value>
void expect_aggregates(const column& first) {
  using total = total_t<Value>;
  const column keys = make_keys(dtype::i64, {data::shape::zipf, first.size(), 3000});
  const column second = make_values(dtype_of<Value>(), first.size(), 2);
  const auto groups = group_by(upload<i64>(keys));
  const auto a = upload<Value>(first);
  const auto b = upload<Value>(second);
  thrust::device_vector<total> sums(groups.size());
  thrust::device_vector<double> means(groups.size());
  std::vector<thrust::device_vector<Value>> ends(3, thrust::device_vector<Value>(groups.size()));
  groups.reduce_all(aggregate(b.begin(), ends[2].begin(), kvtool::max),
                    aggregate(a.begin(), ends[0].begin(), kvtool::min),
                    aggregate(a.begin(), sums.begin(), kvtool::sum),
                    aggregate(b.begin(), means.begin(), kvtool::mean),
                    aggregate(a.begin(), ends[1].begin(), kvtool::max));
  const oracle::groups expected = oracle::group_by({keys});
  const auto agrees = [&](const auto& found, const column& values, reduce_op op) {
    return same_results(download(found), oracle::fold(expected, values, op, 1), op);
  };
  EXPECT_TRUE(agrees(sums, first, kvtool::sum));
  EXPECT_TRUE(agrees(ends[0], first, kvtool::min));
  EXPECT_TRUE(agrees(ends[1], first, kvtool::max));
  EXPECT_TRUE(agrees(means, second, kvtool::mean));
  EXPECT_TRUE(agrees(ends[2], second, kvtool::max));
}

TEST(SUITE, SeveralAggregatesInOneCall) {
  REQUIRE_SYSTEM();
  column reals = make_values(dtype::f32, 20001, 1);
  expect_aggregates<float>(reals);
  reals.as<float>()[5] = -0.F;
  reals.as<float>()[77] = NAN;
  reals.as<float>()[9000] = -INFINITY;
  expect_aggregates<float>(reals);
  expect_aggregates<i8>(make_values(dtype::i8, 20001, 1));
}

TEST(SUITE, StatisticsAtTheirEdges) {
  REQUIRE_SYSTEM();
  const auto groups = group_by(device<i64>({1, 1, 1, 2, 3, 3, 3, 3}));
  const auto values = device<double>({1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.3, 5, -0.0, NAN, 0.0, -NAN});
  EXPECT_THAT(host_copy(groups.reduce(values, kvtool::stddev)),
              ElementsAre(testing::DoubleNear(0.1, 1e-7), testing::IsNan(), testing::IsNan()));
  EXPECT_THAT(host_copy(groups.reduce(values, kvtool::median)),
              ElementsAre(1e9 + 0.2, 5, testing::IsNan()));
  EXPECT_THAT(host_copy(groups.reduce(values, kvtool::distinct)), ElementsAre(3, 1, 2));
  EXPECT_TRUE(std::signbit(host_copy(groups.reduce(values, kvtool::first)).back()));
  EXPECT_ERROR((void)groups.reduce(device({1.0}), kvtool::first), invalid_argument, "8 keys but 1");
}

struct append_digit {
  KVTOOL_HOST_DEVICE i64 operator()(i64 a, i64 b) const { return a * 10 + b; }
};

TEST(SUITE, AGroupingTakesFunctorsAndValuesOfAnyType) {
  REQUIRE_SYSTEM();
  const auto groups = group_by(device<i64>({5, 2, 5, 5, 2}));
  EXPECT_THAT(host_copy(groups.reduce(device<i64>({1, 2, 3, 4, 5}), append_digit())),
              ElementsAre(25, 134));
  const auto points = device<voxel>({{1, 0, 0}, {2, 0, 0}, {1, 0, 0}, {4, 0, 0}, {5, 0, 0}});
  EXPECT_EQ(host_copy(groups.reduce(points, kvtool::last)).back().x, 4);
  EXPECT_THAT(host_copy(groups.reduce(points, kvtool::distinct)), ElementsAre(2, 2));
}

TEST(SUITE, RowsAreExpandedWhole) {
  REQUIRE_SYSTEM();
  const auto points = device<float>({1, 2, 3, 4, 5, 6});
  EXPECT_THAT(host_copy(expand(rows_of(points, 2), device({2, 0, 1}))),
              ElementsAre(1, 2, 1, 2, 5, 6));
  const auto groups = group_by(device<i64>({9, 4, 9}));
  EXPECT_THAT(host_copy(groups.expand(rows_of(points, 3))), ElementsAre(4, 5, 6, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(host_copy(groups.expand(groups.counts())), ElementsAre(2, 1, 2));

  const auto matrix = rows_of(points.begin(), points.end(), 3);
  thrust::device_vector<double> out(6);
  EXPECT_TRUE(expand(thrust::device, matrix.begin() + 1, matrix.end(), device({2}).begin(),
                     out.begin()) == out.end());
  EXPECT_THAT(host_copy(out), ElementsAre(4, 5, 6, 4, 5, 6));
}

TEST(SUITE, RowsAreSubtractedColumnByColumn) {
  REQUIRE_SYSTEM();
  constexpr std::size_t width = 3;
  const column a_keys = make_keys(dtype::i64, {data::shape::zipf, 9001, 3000, 1});
  const column b_keys = make_keys(dtype::i64, {data::shape::zipf, 5000, 3000, 2});
  const column a = make_values(dtype::f32, a_keys.size() * width, 1);
  const column b = make_values(dtype::f32, b_keys.size() * width, 2);
  const auto subtract = [&](std::size_t b_width, join_kind join) {
    return diff(upload<i64>(a_keys), rows_of(upload<float>(a), width), upload<i64>(b_keys),
                rows_of(upload<float>(b.view().slice(0, b_keys.size() * b_width)), b_width),
                {join});
  };
  for (const join_kind join : {join_kind::outer, join_kind::inner, join_kind::left}) {
    const column_table found = download(subtract(width, join));
    for (std::size_t field = 0; field < width; ++field) {
      const column_table expected = oracle::diff({a_keys, matrix_columns(a, width)[field]},
                                                 {b_keys, matrix_columns(b, width)[field]}, join);
      EXPECT_TRUE(same(found.keys, expected.keys));
      EXPECT_TRUE(same(matrix_columns(found.values, width)[field], expected.values));
    }
  }
  EXPECT_ERROR(subtract(2, join_kind::outer), invalid_argument, "3 columns and the other's 2");
}

TEST(SUITE, AKeyThatIsDroppedCannotOverflow) {
  REQUIRE_SYSTEM();
  const auto keys = device<i64>({5, 5, 0});
  const auto weights = device<i64>({INT64_MAX, 1, 1});
  EXPECT_THAT(host_copy(weighted_histogram(keys, weights, {0, 1, true})), ElementsAre(1));
  EXPECT_ERROR(weighted_histogram(keys, weights), overflow_error, "key 5 ");
  const auto add = [&](join_kind join) {
    return kvtool::merge(keys, weights, device<i64>({0}), device<i64>({2}), thrust::plus<i64>(), 0,
                         0, {join});
  };
  EXPECT_THAT(host_copy(add(join_kind::inner).values), ElementsAre(3));
  EXPECT_ERROR(add(join_kind::left), overflow_error, "key 5 ");
}

TEST(SUITE, BinsOfEqualWidthTakeWeights) {
  REQUIRE_SYSTEM();
  const auto values = device({0.0, 0.3, 0.4, 0.5, 1.5});
  const auto weights = device<i64>({1, 2, 4, 8, 16});
  EXPECT_THAT(host_copy(binned_histogram(values, weights, {0, 0.5, 5, true})),
              ElementsAre(1, 0, 2, 0, 12));
  EXPECT_ERROR(binned_histogram(values, weights, {0, 0.5, 5}), key_out_of_range, "value 1.5 ");
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
