#define SUITE ThrustOpenMp
#define REQUIRE_SYSTEM()
#include "thrust/generic_cases.hpp"
#include "thrust/map_cases.hpp"

namespace kvtool::test {
namespace {

TEST(ThrustHost, ResultsComeInTheInputsKindOfVector) {
  const auto [keys, counts] = histogram(std::vector<short>{3, 1, 3});
  static_assert(std::is_same_v<decltype(keys), const std::vector<short>>);
  EXPECT_THAT(counts, ElementsAre(1, 2));
  const thrust::host_vector<count_type> dense = dense_histogram(thrust::host_vector<short>(keys));
  EXPECT_EQ(dense.size(), 4U);
}

}  // namespace
}  // namespace kvtool::test
