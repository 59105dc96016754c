#include <limits>

#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class Dense : public on_each_backend {};
RUN_ON_EACH_BACKEND(Dense);

TEST_P(Dense, WorkedExample) {
  EXPECT_TRUE(same(engine->dense_histogram(of<i32>({1, 1, 1, 1, 2, 2, 3, 3, 5, 5, 6, 7}), {}),
                   of<i64>({0, 4, 2, 2, 0, 2, 1, 1})));
}

TEST_P(Dense, EmptyInput) {
  EXPECT_TRUE(same(engine->dense_histogram(of<u32>({}), {.bins = 3}), of<i64>({0, 0, 0})));
  EXPECT_TRUE(same(engine->dense_histogram(of<float>({}), {}), of<i64>({})));
}

TEST_P(Dense, NegativeLowerBound) {
  std::vector<i64> expected(256);
  expected[0] = expected[128] = expected[255] = 1;
  expected[127] = 2;
  EXPECT_TRUE(
      same(engine->dense_histogram(of<i8>({-128, -1, -1, 0, 127}), {.min = -128}), expected));
  EXPECT_TRUE(same(engine->dense_histogram(of<u8>({0, 1}), {.min = -2}), of<i64>({0, 0, 1, 1})));
}

TEST_P(Dense, BinsAtTheTopOfTheType) {
  constexpr u64 top = std::numeric_limits<u64>::max();
  EXPECT_TRUE(same(engine->dense_histogram(of<u64>({top, 0, top - 1, top}),
                                           {.min = top - 1, .bins = 4, .drop_outside = true}),
                   of<i64>({1, 2, 0, 0})));
}

TEST_P(Dense, MatchesOracleAroundTileEdges) {
  constexpr std::array<std::size_t, 7> bin_counts{0, 1, 257, 5000, 65536, 60000, 200001};
  std::size_t turn = 0;
  for (const input_case& input : edge_cases()) {
    const column keys = input.keys();
    const std::size_t bins = bin_counts.at(++turn % bin_counts.size());
    const i64 min = static_cast<i64>(turn % 3) * 70 - 70;
    ASSERT_TRUE(same(engine->dense_histogram(keys, {min, bins, true}),
                     oracle::dense_histogram(keys, min, bins)))
        << input << ", " << bins << " bins from " << min;
  }
}

TEST_P(Dense, SizesItselfFromTheLargestKey) {
  for (const dtype type : all_types) {
    const column keys = make_keys(type, {data::shape::range, 20000, 100});
    EXPECT_TRUE(same(engine->dense_histogram(keys, {}), oracle::dense_histogram(keys, 0, 100)))
        << name_of(type);
  }
}

TEST_P(Dense, NamesTheFirstKeyOutside) {
  EXPECT_ERROR(engine->dense_histogram(of<i32>({1, 9, 2, 7}), {.bins = 4}), key_out_of_range,
               "key 9 ");
  EXPECT_ERROR(engine->dense_histogram(of<i16>({1, -3}), {}), key_out_of_range, "key -3 ");
  EXPECT_ERROR(engine->dense_histogram(of<double>({1, 2.5}), {}), key_out_of_range, "key 2.5 ");
  EXPECT_ERROR(engine->dense_histogram(of<float>({1, NAN}), {}), key_out_of_range, "key nan ");
  EXPECT_ERROR(engine->dense_histogram(of<u32>({5, 400000}), {.bins = 300000}), key_out_of_range,
               "key 400000 ");
}

TEST_P(Dense, TooManyBinsPointsToTheSparseHistogram) {
  EXPECT_ERROR(engine->dense_histogram(of<u64>({18446744073709551615U}), {}), too_many_bins,
               "sparse");
  EXPECT_ERROR(engine->dense_histogram(of<double>({1e300}), {}), too_many_bins, "sparse");
  EXPECT_ERROR(engine->dense_histogram(of<u8>({1}), {.bins = u64{1} << 62}), too_many_bins,
               "sparse");
}

}  // namespace
}  // namespace kvtool::test
