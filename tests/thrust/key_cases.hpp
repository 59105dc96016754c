// Groupings and every kind of built-in key, against the oracle. It is compiled once per device
// system, like generic_cases.hpp.
#pragma once

#if __has_include(<cuda_fp16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define KVTOOL_TEST_HALVES
#endif

#include <thrust/iterator/zip_iterator.h>

#include "support/oracle.hpp"
#include "support/thrust_engine.hpp"
#include "thrust/vectors.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

#if defined(KVTOOL_TEST_HALVES)
using voxel = int3;
#else
struct voxel {
  int x, y, z;
};
#endif

inline constexpr std::array<std::size_t, 5> key_test_sizes{0, 1, 700, 9001, 70001};

/// Keys of which there are few enough that whole compound keys recur.
inline column few_keys(dtype type, std::size_t rows, u64 seed) {
  return make_keys(type, {data::shape::zipf, rows, 40, seed});
}

template <class Grouping>
void expect_groups(const Grouping& groups, const oracle::groups& expected) {
  ASSERT_EQ(groups.size(), expected.counts.size());
  EXPECT_TRUE(same(download(groups.counts()), expected.counts));
  EXPECT_TRUE(same(download(groups.inverse()), expected.inverse));
  EXPECT_TRUE(same(download(groups.first_rows()), expected.first_rows));
  EXPECT_TRUE(same(download(groups.offsets()), expected.offsets));
  EXPECT_TRUE(same(download(groups.order()), expected.order));
}

/// `split` turns a vector of keys into their columns.
template <class Keys, class Split>
void expect_every_call(const Keys& keys, const std::vector<column_view>& columns, Split split) {
  SCOPED_TRACE(std::to_string(keys.size()) + " rows");
  const oracle::groups expected = oracle::group_by(columns);
  const auto expect_keys = [&](const auto& found) {
    const std::vector<column> fields = split(found);
    for (std::size_t field = 0; field < columns.size(); ++field)
      EXPECT_TRUE(same(fields.at(field), expected.keys[field])) << "column " << field;
  };
  const auto groups = group_by(keys);
  expect_groups(groups, expected);
  expect_keys(groups.keys());

  const auto counted = histogram(keys);
  expect_keys(counted.keys);
  EXPECT_TRUE(same(download(counted.values), expected.counts));
  const auto numbered = inverse_index(keys);
  expect_keys(numbered.keys);
  EXPECT_TRUE(same(download(numbered.values), expected.inverse));
  const column values = make_values(dtype::f64, keys.size(), 1);
  const auto totals = kvtool::reduce(keys, upload<double>(values), kvtool::sum);
  expect_keys(totals.keys);
  EXPECT_TRUE(same(download(totals.values), oracle::fold(expected, values, reduce_op::sum)));
}

/// One field of each of `keys`, as a column.
template <class Key, class Field>
column field_column(const thrust::device_vector<Key>& keys, Field field) {
  std::vector<decltype(field(Key()))> fields;
  for (const Key& key : host_copy(keys)) fields.push_back(field(key));
  return column(fields);
}

template <class... Columns>
std::vector<column> columns_of(Columns... columns) {
  std::vector<column> all;
  (all.push_back(std::move(columns)), ...);
  return all;
}

template <class Key>
void expect_plain_keys() {
  for (const std::size_t rows : key_test_sizes) {
    const column keys = make_keys(dtype_of<Key>(), {data::shape::zipf, rows, 30000});
    expect_every_call(upload<Key>(keys), {keys},
                      [](const auto& found) { return columns_of(download(found)); });
  }
}

TEST(SUITE, BoolKeys) {
  REQUIRE_SYSTEM();
  expect_plain_keys<bool>();
}

#if defined(KVTOOL_TEST_HALVES)
TEST(SUITE, HalfKeysFollowTheRulesOfFloats) {
  REQUIRE_SYSTEM();
  expect_plain_keys<__half>();
  const auto [keys, counts] = histogram(device<__half>({3.F, NAN, 1.F, 3.F, -NAN, 2.F, 1.F}));
  EXPECT_THAT(host_copy(counts), ElementsAre(2, 1, 2, 2));
  EXPECT_THAT(host_copy(histogram(device<__nv_bfloat16>({-0.F, NAN, 0.F, -5.F})).values),
              ElementsAre(1, 2, 1));
  EXPECT_THAT(host_copy(dense_histogram(device<__half>({2.F, 0.F, 2.F}))), ElementsAre(1, 0, 2));
}
#endif

TEST(SUITE, VectorKeys) {
  REQUIRE_SYSTEM();
  for (const std::size_t rows : key_test_sizes) {
    const column x = few_keys(dtype::i32, rows, 1);
    const column y = make_keys(dtype::i32, {data::shape::range, rows, 5, 2});
    const column z = few_keys(dtype::i32, rows, 3);
    std::vector<voxel> keys(rows);
    for (std::size_t row = 0; row < rows; ++row)
      keys[row] = {x.as<i32>()[row], y.as<i32>()[row], z.as<i32>()[row]};
    expect_every_call(thrust::device_vector<voxel>(keys), {x, y, z}, [](const auto& found) {
      return columns_of(field_column(found, [](voxel key) { return key.x; }),
                        field_column(found, [](voxel key) { return key.y; }),
                        field_column(found, [](voxel key) { return key.z; }));
    });
  }
}

TEST(SUITE, KeysOf128Bits) {
  REQUIRE_SYSTEM();
  using wide = detail::wide_int;
  for (const std::size_t rows : key_test_sizes) {
    const column high = few_keys(dtype::i64, rows, 1);
    const column low = few_keys(dtype::u64, rows, 2);
    std::vector<wide> keys(rows);
    for (std::size_t row = 0; row < rows; ++row)
      keys[row] = wide{high.as<i64>()[row]} << 64 | low.as<u64>()[row];
    expect_every_call(thrust::device_vector<wide>(keys), {high, low}, [](const auto& found) {
      return columns_of(field_column(found, [](wide key) { return static_cast<i64>(key >> 64); }),
                        field_column(found, [](wide key) { return static_cast<u64>(key); }));
    });
  }
}

/// The columns of a flat matrix.
inline std::vector<column> matrix_columns(column_view cells, std::size_t width) {
  std::vector<column> columns;
  for (std::size_t field = 0; field < width; ++field) {
    column& own = columns.emplace_back(cells.type(), 0);
    for (std::size_t cell = field; cell < cells.size(); cell += width)
      own.append(cells.slice(cell, 1));
  }
  return columns;
}

TEST(SUITE, RowsOfAMatrixAsKeys) {
  REQUIRE_SYSTEM();
  std::size_t turn = 0;
  for (const std::size_t width : {2, 8, 1, 8, 3}) {
    const column cells =
        make_keys(dtype::i64, {data::shape::scattered, key_test_sizes.at(turn++) * width, 3});
    const std::vector<column> columns = matrix_columns(cells, width);
    expect_every_call(rows_of(upload<i64>(cells), width), {columns.begin(), columns.end()},
                      [&](const auto& found) { return matrix_columns(download(found), width); });
  }
  const auto nine = device<i64>({1, 2, 3, 4, 5, 6, 7, 8, 9});
  EXPECT_ERROR(histogram(rows_of(nine, 9)), invalid_argument, "at most 8");
  EXPECT_ERROR(rows_of(nine, 2), invalid_argument, "9 elements do not make rows of 2");
  EXPECT_ERROR(rows_of(nine, 0), invalid_argument, "rows of 0");
  const auto pairs = device<i64>({4, 1, 2, 9, 4, 1});
  EXPECT_THAT(host_copy(top(rows_of(pairs, 2), 1).keys), ElementsAre(4, 1));
  EXPECT_ERROR(kvtool::reduce(rows_of(pairs, 2), device<i64>({INT64_MAX, 0, 1}), kvtool::sum),
               overflow_error, "key (4, 1) ");
}

TEST(SUITE, ZippedColumnsOfMixedTypes) {
  REQUIRE_SYSTEM();
  for (const std::size_t rows : key_test_sizes) {
    const column flags = make_keys(dtype::u8, {data::shape::range, rows, 3});
    column rates = few_keys(dtype::f64, rows, 2);
    for (std::size_t row = 0; row < rows; row += 7)
      rates.as<double>()[row] = std::array<double, 4>{NAN, -0.0, -NAN, 0.0}.at(row % 4);
    const column years = few_keys(dtype::i16, rows, 3);
    const oracle::groups expected = oracle::group_by({flags, rates, years});

    const auto a = upload<u8>(flags);
    const auto b = upload<double>(rates);
    const auto c = upload<i16>(years);
    const auto keys =
        thrust::make_zip_iterator(thrust::make_tuple(a.begin(), b.begin(), c.begin()));
    const auto end = keys + static_cast<std::ptrdiff_t>(rows);
    const auto groups = group_by(thrust::device, keys, end);
    expect_groups(groups, expected);
    using key = thrust::tuple<u8, double, i16>;
    EXPECT_TRUE(same(field_column(groups.keys(), [](key each) { return thrust::get<1>(each); }),
                     expected.keys[1]));

    thrust::device_vector<u8> a_out(groups.size());
    thrust::device_vector<double> b_out(groups.size());
    thrust::device_vector<i16> c_out(groups.size());
    thrust::device_vector<i32> firsts(groups.size());
    first_occurrence(
        thrust::device, keys, end,
        thrust::make_zip_iterator(thrust::make_tuple(a_out.begin(), b_out.begin(), c_out.begin())),
        firsts.begin());
    EXPECT_TRUE(same(download(a_out), expected.keys[0]));
    EXPECT_TRUE(same(download(b_out), expected.keys[1]));
    EXPECT_TRUE(same(download(c_out), expected.keys[2]));
    EXPECT_THAT(host_copy(firsts), testing::ElementsAreArray(expected.first_rows));
  }
}

TEST(SUITE, CompoundKeysInADifference) {
  REQUIRE_SYSTEM();
  const auto a = device<voxel>({{1, 0, 2}, {-1, 5, 5}, {1, 0, 2}});
  const auto b = device<voxel>({{1, 0, 1}, {1, 0, 2}});
  const auto [cells, change] = diff(a, device({1, 2, 4}), b, device({8, 16}));
  EXPECT_TRUE(same(field_column(cells, [](voxel key) { return key.z; }), of({5, 1, 2})));
  EXPECT_THAT(host_copy(change), ElementsAre(2, -8, -11));
}

TEST(SUITE, AKeyThatTheOutputWouldChangeIsAnError) {
  REQUIRE_SYSTEM();
  const auto keys = device<i64>({(i64{1} << 32) + 1, 5});
  thrust::device_vector<int> narrow(2);
  thrust::device_vector<float> real(2);
  thrust::device_vector<i64> numbers(2);
  const auto policy = thrust::device;
  EXPECT_ERROR(histogram(policy, keys.begin(), keys.end(), narrow.begin(), numbers.begin()),
               overflow_error, "key 4294967297 ");
  EXPECT_ERROR(histogram(policy, keys.begin(), keys.end(), real.begin(), numbers.begin()),
               overflow_error, "key 4294967297 ");
  EXPECT_THROW(group_by(keys).keys(narrow.begin()), overflow_error);
  EXPECT_THROW(expand(policy, keys.begin(), keys.end(), device({1, 1}).begin(), narrow.begin()),
               overflow_error);
  histogram(policy, keys.begin() + 1, keys.end(), narrow.begin(), numbers.begin());
  EXPECT_EQ(narrow[0], 5);

  const auto pairs = thrust::make_zip_iterator(thrust::make_tuple(numbers.begin(), keys.begin()));
  thrust::device_vector<thrust::tuple<i64, int>> narrow_pairs(2);
  EXPECT_THROW(histogram(policy, pairs, pairs + 2, narrow_pairs.begin(), narrow.begin()),
               overflow_error);
}

TEST(SUITE, AGroupingWritesToNarrowOutputs) {
  REQUIRE_SYSTEM();
  const auto groups = group_by(device<i64>({7, -2, 7, 7, 3}));
  thrust::device_vector<i32> out(5, -1);
  EXPECT_TRUE(groups.counts(out.begin()) == out.begin() + 3);
  EXPECT_THAT(host_copy(out), ElementsAre(1, 1, 3, -1, -1));
  EXPECT_TRUE(groups.offsets(out.begin()) == out.begin() + 4);
  EXPECT_THAT(host_copy(out), ElementsAre(0, 1, 2, 5, -1));
  EXPECT_TRUE(groups.inverse(out.begin()) == out.end());
  EXPECT_THAT(host_copy(out), ElementsAre(2, 0, 2, 2, 1));
  EXPECT_TRUE(groups.order(out.rbegin()) == out.rend());
  EXPECT_THAT(host_copy(out), ElementsAre(3, 2, 0, 4, 1));
  EXPECT_ERROR(group_by(device<i64>({2, 1}), input_order::sorted), unsorted_input, "row 2 ");
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
