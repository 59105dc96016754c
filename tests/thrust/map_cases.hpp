// sorted_map, compiled once per device system like generic_cases.hpp.
#pragma once

#include <map>

#include "thrust/generic_cases.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

TEST(SUITE, MapHasNoSentinel) {
  REQUIRE_SYSTEM();
  const auto queries = device<i64>({INT64_MIN, -1, 0, INT64_MAX, 5});
  const sorted_map map(device<i64>({0, INT64_MAX, -1, INT64_MIN}), device<i64>({3, 4, 2, 1}));
  const auto [values, found] = map.find_with_flags(queries);
  EXPECT_THAT(host_copy(values), ElementsAre(1, 2, 3, 4, 0));
  EXPECT_THAT(host_copy(found), ElementsAre(1, 1, 1, 1, 0));
  EXPECT_THAT(host_copy(sorted_map<i64, i64>().contains(queries)), testing::Each(0));
}

TEST(SUITE, MapKeepsTheStatedDuplicate) {
  REQUIRE_SYSTEM();
  const auto keys = device<i64>({7, 7, 7});
  const auto values = device<i64>({1, 2, 3});
  EXPECT_THAT(host_copy(sorted_map(keys, values).find(keys)), testing::Each(3));
  EXPECT_THAT(host_copy(sorted_map(keys, values, duplicates::keep_first).find(keys)),
              testing::Each(1));
}

TEST(SUITE, MapNumbersNewKeysAfterTheOldOnes) {
  REQUIRE_SYSTEM();
  sorted_map<i64, i64> words;
  EXPECT_THAT(host_copy(words.number(device<i64>({50, 30, 50}))), ElementsAre(1, 0, 1));
  EXPECT_THAT(host_copy(words.number(device<i64>({70, 50, 10, 70}))), ElementsAre(3, 1, 2, 3));
  const auto before = words.keys().begin();
  EXPECT_THAT(host_copy(words.number(device<i64>({10, 30}))), ElementsAre(2, 0));
  EXPECT_EQ(words.keys().begin(), before);
}

TEST(SUITE, MapFollowsStdMapThroughSeededOperations) {
  REQUIRE_SYSTEM();
  sorted_map<i64, i64> map;
  std::map<i64, i64> expected;
  for (u64 step = 0; step < 96; ++step) {
    // Starting again now and then gives small maps, and even keys, their turn.
    if (step % 32 == 0) {
      map = {};
      expected.clear();
    }
    const data::recipe recipe{data::shapes.at(step * 7 % data::shapes.size()).id,
                              step * step % 3000, 2000, step % 5};
    const auto keys = make_keys(dtype::i64, recipe).to_vector<i64>();
    const auto values = make_values(dtype::i64, keys.size(), step).to_vector<i64>();
    const thrust::device_vector<i64> batch(keys);

    std::vector<i64> answers;
    answers.reserve(keys.size());
    for (const i64 key : keys) answers.push_back(expected.contains(key) ? expected[key] : -7);
    ASSERT_EQ(host_copy(map.find(batch, -7)), answers) << step;

    if (step % 6 == 5) {
      std::size_t erased = 0;
      for (const i64 key : keys) erased += expected.erase(key);
      ASSERT_EQ(map.erase(batch), erased);
    } else if (step % 2 == 0) {
      for (std::size_t row = 0; row < keys.size(); ++row) expected[keys[row]] = values[row];
      map.insert_or_assign(batch, thrust::device_vector<i64>(values));
    } else {
      for (std::size_t row = 0; row < keys.size(); ++row) expected[keys[row]] += values[row];
      map.insert_or_reduce(batch, thrust::device_vector<i64>(values), thrust::plus<i64>());
    }

    std::vector<i64> expected_keys;
    std::vector<i64> expected_values;
    for (const auto& [key, value] : expected) {
      expected_keys.push_back(key);
      expected_values.push_back(value);
    }
    ASSERT_EQ(host_copy(thrust::device_vector<i64>(map.keys().begin(), map.keys().end())),
              expected_keys)
        << step;
    ASSERT_EQ(host_copy(thrust::device_vector<i64>(map.values().begin(), map.values().end())),
              expected_values)
        << step;
    ASSERT_EQ(host_copy(map.find(map.keys())), expected_values) << step;
    const row_span span = map.range(100, i64{1} << 60);
    EXPECT_EQ(span.first,
              static_cast<std::size_t>(std::distance(expected.begin(), expected.lower_bound(100))));
    EXPECT_EQ(span.last, static_cast<std::size_t>(
                             std::distance(expected.begin(), expected.lower_bound(i64{1} << 60))));
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
