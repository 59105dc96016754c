#define SUITE ThrustOpenMp
#define REQUIRE_SYSTEM()
#include "thrust/allocation_cases.hpp"
#include "thrust/generic_cases.hpp"
#include "thrust/map_cases.hpp"

namespace kvtool::test {
namespace {

struct host_allocator {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    if (++allocations == fail_at) throw std::bad_alloc();
    held += bytes;
    return new char[bytes];
  }

  void deallocate(const char* block, std::size_t bytes) {
    held -= bytes;
    delete[] block;
  }

  std::size_t allocations = 0;
  std::size_t fail_at = 0;
  std::size_t held = 0;
};

TEST(ThrustHost, EveryFailedAllocationIsTypedAndLeaksNothing) {
  host_allocator memory;
  fail_in_every_operation(thrust::omp::par(memory), memory, {data::shape::zipf, 5000});
  fail_in_every_change_of_a_map(thrust::omp::par(memory), memory);
}

TEST(ThrustHost, ResultsComeInTheInputsKindOfVector) {
  const auto [keys, counts] = histogram(std::vector<short>{3, 1, 3});
  static_assert(std::is_same_v<decltype(keys), const std::vector<short>>);
  EXPECT_THAT(counts, ElementsAre(1, 2));
  const thrust::host_vector<count_type> dense = dense_histogram(thrust::host_vector<short>(keys));
  EXPECT_EQ(dense.size(), 4U);
}

}  // namespace
}  // namespace kvtool::test
