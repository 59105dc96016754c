// Joins, bins and work within groups, against the oracle. It is compiled once per device system,
// like generic_cases.hpp.
#pragma once

#include "thrust/key_cases.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

/// The default order under another name, which keeps a call off the tuned kernels.
struct plain_less {
  KVTOOL_HOST_DEVICE bool operator()(i64 a, i64 b) const { return a < b; }
};

TEST(SUITE, JoinsAndMembership) {
  REQUIRE_SYSTEM();
  for (const std::size_t rows : {0, 1, 700, 9001}) {
    const column left = make_keys(dtype::i64, {data::shape::range, rows, 900, 1});
    const column right = make_keys(dtype::i64, {data::shape::range, 1500, 1200, 2});
    const auto expect_pairs = [&](auto less) {
      for (const join_kind kind : {join_kind::inner, join_kind::left, join_kind::outer}) {
        const auto pairs = kvtool::join(upload<i64>(left), upload<i64>(right), kind, less);
        const auto expected = oracle::join(left, right, kind);
        EXPECT_TRUE(same(download(pairs.left), expected.left));
        EXPECT_TRUE(same(download(pairs.right), expected.right));
      }
      EXPECT_TRUE(same(download(isin(upload<i64>(right), upload<i64>(left), less)),
                       oracle::isin(right, left)));
    };
    expect_pairs(key_less<i64>());
    expect_pairs(plain_less());
  }
}

TEST(SUITE, CompoundKeysJoinAndLookUpRows) {
  REQUIRE_SYSTEM();
  const auto table = device<int>({1, 2, 0, 5, 1, 2});
  const auto queries = device<int>({0, 5, 2, 1, 1, 2});
  thrust::device_vector<int> left(3);
  thrust::device_vector<i64> right(3);
  const auto asked = rows_of(queries, 2);
  const auto known = rows_of(table, 2);
  const auto ends = kvtool::join(thrust::device, asked.begin(), asked.end(), known.begin(),
                                 known.end(), left.begin(), right.begin());
  EXPECT_EQ(ends.first, left.end());
  EXPECT_THAT(host_copy(left), ElementsAre(0, 2, 2));
  EXPECT_THAT(host_copy(right), ElementsAre(1, 0, 2));
  const auto values = device<float>({1, 2, 3, 4, 5, 6});
  const auto [answers, found] = kvtool::lookup(known, rows_of(values, 2), asked, -1);
  EXPECT_THAT(host_copy(answers), ElementsAre(3, 4, -1, -1, 1, 2));
  EXPECT_THAT(host_copy(found), ElementsAre(1, 0, 1));
}

TEST(SUITE, StringsWhereTheyLieAreKeys) {
  REQUIRE_SYSTEM();
  for (const std::size_t rows : {0, 1, 3001}) {
    const column numbers = make_keys(dtype::u16, {data::shape::zipf, rows, 500});
    column words(dtype::str, 0);
    for (const u16 number : numbers.to_vector<u16>())
      words.push_back(std::string(number % 20, '\xE4') +
                      (number % 7 == 0 ? "" : std::to_string(number)));
    const auto* bytes = reinterpret_cast<const char*>(words.view().bytes());
    const thrust::device_vector<char> chars(bytes, bytes + words.size_bytes());
    const auto offsets = upload<i32>(column_view(words.view().offsets(), rows != 0 ? rows + 1 : 0));
    const auto strings = strings_of(chars, offsets);

    const column_table expected = host::histogram(words, input_order::any, backend::cpu);
    const auto counted = histogram(strings);
    EXPECT_TRUE(same(download(counted.values), expected.values));
    std::vector<std::string> found;
    for (const string_key key : host_copy(counted.keys))
      found.emplace_back(bytes + (key.chars - thrust::raw_pointer_cast(chars.data())), key.size);
    EXPECT_EQ(found, expected.keys.to_strings());
    EXPECT_TRUE(same(download(kvtool::join(counted.keys, strings).right),
                     host::join(expected.keys, words, join_kind::inner, backend::cpu).right));
  }
}

TEST(SUITE, AJoinThatCannotFitGivesItsSize) {
  REQUIRE_SYSTEM();
  const thrust::device_vector<i64> keys(300000, 7);
  EXPECT_ERROR(kvtool::join(keys, keys), out_of_memory, "90000000000 pairs");
}

TEST(SUITE, OnlyALookUpMayOverwriteItsInput) {
  REQUIRE_SYSTEM();
  auto keys = device<i64>({3, 1, 2});
  auto values = device<i64>({30, 10, 20});
  auto queries = device<i64>({1, 2, 3, 0});
  const auto look_up_into = [&](auto out) {
    expand_by_key(thrust::device, keys.begin(), keys.end(), values.begin(), queries.begin(),
                  queries.begin() + 3, out);
  };
  look_up_into(queries.begin());
  EXPECT_THAT(host_copy(queries), ElementsAre(10, 20, 30, 0));
  EXPECT_ERROR(look_up_into(queries.begin() + 1), invalid_argument, "overlaps");
  EXPECT_ERROR(look_up_into(values.begin()), invalid_argument, "overlaps");
  EXPECT_ERROR(histogram(thrust::device, keys.begin(), keys.end(), keys.begin(), queries.begin()),
               invalid_argument, "overlaps");
  EXPECT_ERROR(group_by(keys).reduce(values.begin(), values.begin(), kvtool::last),
               invalid_argument, "overlaps");
  EXPECT_THAT(host_copy(keys), ElementsAre(3, 1, 2));
  EXPECT_THAT(host_copy(values), ElementsAre(30, 10, 20));

  // An output with room for just the result may end where the input starts.
  auto both = device<i64>({0, 4, 4, 4});
  histogram(thrust::device, both.begin() + 1, both.end(), both.begin(), queries.begin());
  EXPECT_THAT(host_copy(both), ElementsAre(4, 4, 4, 4));
}

TEST(SUITE, DenseReductionsOfRows) {
  REQUIRE_SYSTEM();
  for (const std::size_t rows : {0, 700, 20001}) {
    for (const std::size_t width : {1, 40}) {
      const column keys = make_keys(dtype::i64, {data::shape::range, rows, 900});
      const column values = make_values(dtype::f32, rows * width, 1);
      const auto cells = upload<float>(values);
      const auto check = [&](auto operation) {
        EXPECT_TRUE(same(download(dense_reduce(upload<i64>(keys), rows_of(cells, width), operation,
                                               {-2, 800, true})),
                         oracle::dense_fold(keys, values, operation, -2, 800, width)));
      };
      check(kvtool::sum);
      check(kvtool::argmin);
    }
  }
}

TEST(SUITE, RanksRunningSumsAndQuantiles) {
  REQUIRE_SYSTEM();
  // Short groups, and long ones.
  for (const data::recipe& recipe : {data::recipe{data::shape::range, 0},
                                     {data::shape::range, 5000, 900},
                                     {data::shape::zipf, 20001, 3000}}) {
    const column keys = make_keys(dtype::i64, recipe);
    const column reals = make_values(dtype::f64, 2 * keys.size(), 1);
    const column small = make_values(dtype::i8, keys.size(), 2);
    const oracle::groups expected = oracle::group_by({keys});
    const auto groups = group_by(upload<i64>(keys));
    EXPECT_TRUE(same(download(groups.rank()), oracle::rank(expected, {}, false)));
    for (const bool descending : {false, true}) {
      EXPECT_TRUE(same(download(groups.rank(upload<i8>(small), descending)),
                       oracle::rank(expected, small, descending)));
    }
    EXPECT_TRUE(same(download(groups.cumsum(upload<i8>(small))), oracle::cumsum(expected, small)));
    const auto cells = upload<double>(reals);
    EXPECT_TRUE(
        same(download(groups.cumsum(rows_of(cells, 2))), oracle::cumsum(expected, reals, 2)));
    EXPECT_THAT(
        host_copy(groups.quantile(upload<i8>(small), 0.95)),
        testing::Pointwise(testing::DoubleNear(1e-12), oracle::quantile(expected, small, 0.95)));

    const oracle::groups seen = oracle::as_first_seen(expected);
    const auto found = kvtool::unique(upload<i64>(keys), key_order::first_seen);
    EXPECT_TRUE(same(download(found.keys), seen.keys.front()));
    EXPECT_TRUE(same(download(found.counts), seen.counts));
    EXPECT_TRUE(same(download(found.inverse), seen.inverse));
    EXPECT_TRUE(same(download(found.first_rows), seen.first_rows));
  }
  const auto pair = group_by(device<i64>({5, 5}));
  EXPECT_ERROR((void)pair.cumsum(device<i64>({INT64_MAX, 1})), overflow_error, "key 5 ");
  EXPECT_ERROR((void)pair.quantile(device<i8>({1, 2}), 1.5), invalid_argument, "from 0 to 1");
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
