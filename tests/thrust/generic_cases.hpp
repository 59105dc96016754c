// The Thrust calls with iterators, keys and comparators that only the generic pipeline can serve.
// It is compiled once per device system, with SUITE naming the system and REQUIRE_SYSTEM() skipping
// where it cannot run.
#pragma once

#include <kvtool/kvtool.hpp>

#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include "thrust/vectors.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

struct tenor {
  int months;
  char currency;
};

struct longest_first {
  KVTOOL_HOST_DEVICE bool operator()(const tenor& a, const tenor& b) const {
    return a.months > b.months;
  }
};

struct modulo_three {
  KVTOOL_HOST_DEVICE int operator()(int value) const { return value % 3; }
};

TEST(SUITE, FancyInputsAndOutputs) {
  REQUIRE_SYSTEM();
  const auto keys =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), modulo_three());
  thrust::device_vector<int> counts(3);
  const auto ends =
      histogram(thrust::device, keys, keys + 10, thrust::make_discard_iterator(), counts.begin());
  EXPECT_TRUE(ends.second == counts.end());
  EXPECT_THAT(host_copy(counts), ElementsAre(4, 3, 3));

  dense_histogram(thrust::device, keys, keys + 11, counts.rbegin(), counts.rend());
  EXPECT_THAT(host_copy(counts), ElementsAre(3, 4, 4));

  thrust::device_vector<int> repeated(6);
  EXPECT_TRUE(expand(thrust::device, keys, keys + 3, thrust::make_constant_iterator(2),
                     repeated.begin()) == repeated.end());
  EXPECT_THAT(host_copy(repeated), ElementsAre(0, 0, 1, 1, 2, 2));
}

TEST(SUITE, ACountThatTheOutputCannotHoldNamesItsKey) {
  REQUIRE_SYSTEM();
  const auto keys = thrust::make_constant_iterator(42);
  thrust::device_vector<int> distinct(1);
  thrust::device_vector<u8> counts(1);
  EXPECT_ERROR(histogram(thrust::device, keys, keys + 256, distinct.begin(), counts.begin()),
               overflow_error, "key 42 overflows u8");
}

TEST(SUITE, TupleKeysWithNans) {
  REQUIRE_SYSTEM();
  const auto years = device({2, 1, 2, 1, 2});
  const auto rates = device({NAN, 0.5F, 0.25F, 0.5F, -NAN});
  thrust::device_vector<int> out_years(3);
  thrust::device_vector<float> out_rates(3);
  thrust::device_vector<count_type> counts(3);
  const auto keys = thrust::make_zip_iterator(thrust::make_tuple(years.begin(), rates.begin()));
  histogram(thrust::device, keys, keys + 5,
            thrust::make_zip_iterator(thrust::make_tuple(out_years.begin(), out_rates.begin())),
            counts.begin());
  EXPECT_THAT(host_copy(out_years), ElementsAre(1, 2, 2));
  EXPECT_THAT(host_copy(out_rates), ElementsAre(0.5F, 0.25F, testing::IsNan()));
  EXPECT_THAT(host_copy(counts), ElementsAre(2, 1, 2));
}

TEST(SUITE, UserKeysInTheUsersOrder) {
  REQUIRE_SYSTEM();
  const auto a = device<tenor>({{1, 'e'}, {12, 'e'}, {1, 'e'}});
  const auto b = device<tenor>({{6, 'e'}, {12, 'e'}});
  const auto [tenors, delta] =
      diff(a, device({1.0, 5.0, 2.0}), b, device({4.0, 0.5}), {}, longest_first());
  EXPECT_THAT(host_copy(delta), ElementsAre(4.5, -4.0, 3.0));
  EXPECT_EQ(host_copy(tenors).front().months, 12);
  EXPECT_THAT(host_copy(expand_by_key(b, device({60, 120}), a, -1, longest_first())),
              ElementsAre(-1, 120, -1));
  EXPECT_EQ(host_copy(expand(b, device({0, 2}))).back().months, 12);
  EXPECT_THROW(diff(a, device({1.0, 5.0, 2.0}), b, device({4.0, 0.5}),
                    {.order = input_order::sorted}, longest_first()),
               unsorted_input);
}

TEST(SUITE, LazyExpansionFeedsOtherCalls) {
  REQUIRE_SYSTEM();
  const auto values = device({9, 8, 7, 6});
  const auto repeated = lazy_expand(values, device({2, 0, 1, 3}));
  ASSERT_EQ(repeated.size(), 6U);
  EXPECT_EQ(thrust::reduce(repeated.begin(), repeated.end()), 43);
  const auto [keys, counts] = histogram(repeated);
  EXPECT_THAT(host_copy(keys), ElementsAre(6, 7, 9));
  EXPECT_THAT(host_copy(counts), ElementsAre(3, 1, 2));
  EXPECT_THROW(lazy_expand(values, device({2, -1, 1, 3})), negative_count);
}

TEST(SUITE, LazyExpansionPassesTwoToThe32) {
  REQUIRE_SYSTEM();
  const auto values = device({1, 2, 3});
  const auto repeated = lazy_expand(values, device({2147483647, 2147483647, 3}));
  ASSERT_EQ(repeated.size(), 4294967297U);
  EXPECT_EQ(thrust::reduce(repeated.end() - 4, repeated.end()), 11);
}

/// Associative, but not commutative: the maps x -> scale * x + shift, composed.
struct affine {
  u32 scale;
  u32 shift;
};

struct compose {
  KVTOOL_HOST_DEVICE affine operator()(affine f, affine g) const {
    return {f.scale * g.scale, f.shift * g.scale + g.shift};
  }
};

TEST(SUITE, AFunctorMeetsValuesInInputOrder) {
  REQUIRE_SYSTEM();
  std::vector<int> keys(15000);
  std::vector<affine> values(keys.size());
  std::array<affine, 3> expected{{{1, 0}, {1, 0}, {1, 0}}};
  for (u32 row = 0; row < keys.size(); ++row) {
    keys[row] = static_cast<int>(row % 7 % 3);
    values[row] = {2 * row + 1, row};
    expected.at(keys[row]) = compose()(expected.at(keys[row]), values[row]);
  }
  const auto found = host_copy(kvtool::reduce(thrust::device_vector<int>(keys),
                                              thrust::device_vector<affine>(values), compose())
                                   .values);
  ASSERT_EQ(found.size(), 3U);
  for (std::size_t key = 0; key < 3; ++key) EXPECT_EQ(found[key].shift, expected.at(key).shift);
}

struct ratio {
  KVTOOL_HOST_DEVICE double operator()(double a, double b) const { return a / b; }
};

TEST(SUITE, MergeTakesAnOperationAndFills) {
  REQUIRE_SYSTEM();
  const auto a = device<tenor>({{1, 'e'}, {12, 'e'}, {1, 'e'}});
  const auto b = device<tenor>({{6, 'e'}, {12, 'e'}});
  EXPECT_THAT(host_copy(kvtool::merge(a, device({1.0, 5.0, 2.0}), b, device({4.0, 0.5}), ratio(), 8,
                                      2, {}, longest_first())
                            .values),
              ElementsAre(10, 2, 1.5));
}

TEST(SUITE, TopInverseAndFirstOccurrence) {
  REQUIRE_SYSTEM();
  const auto keys = device({40, 20, 40, 30, 20, 10});
  const auto [frequent, counts] = top(keys, 3);
  EXPECT_THAT(host_copy(frequent), ElementsAre(20, 40, 10));
  EXPECT_THAT(host_copy(counts), ElementsAre(2, 2, 1));
  EXPECT_THAT(host_copy(inverse_index(keys).values), ElementsAre(3, 1, 3, 2, 1, 0));
  EXPECT_THAT(host_copy(first_occurrence(keys).values), ElementsAre(5, 1, 3, 0));
  EXPECT_THAT(host_copy(kvtool::reduce(keys, keys, kvtool::count).values), ElementsAre(1, 2, 1, 2));
}

TEST(SUITE, WeightsAndEqualWidthBins) {
  REQUIRE_SYSTEM();
  EXPECT_THAT(host_copy(weighted_histogram(device({2, 0, 2}), device({0.5, 3.0, 0.25}))),
              ElementsAre(3, 0, 0.75));
  EXPECT_ERROR(weighted_histogram(device({2, -4}), device({0.5, 3.0})), key_out_of_range,
               "key -4 ");
  // 0.3 is just below the edge 3 * 0.1, as it is in NumPy.
  const auto values = device({0.0, 0.3, 0.4, 0.5, 1.5});
  EXPECT_THAT(host_copy(binned_histogram(values, {0, 0.5, 5, true})), ElementsAre(1, 0, 1, 0, 2));
  EXPECT_ERROR(binned_histogram(values, {0, 0.5, 5}), key_out_of_range, "value 1.5 ");
}

TEST(SUITE, SidesMayDifferInIntegerType) {
  REQUIRE_SYSTEM();
  const auto keys = device({1});
  EXPECT_THAT(host_copy(diff(keys, device({u64{1} << 63}), keys, device<i8>({1})).values),
              ElementsAre(9223372036854775807));
  EXPECT_ERROR(expand(keys, device({1, 2})), invalid_argument, "1 keys but 2 values");
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
