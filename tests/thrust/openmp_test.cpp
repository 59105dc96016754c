#define SUITE ThrustOpenMp
#define REQUIRE_SYSTEM()
#include <thrust/sequence.h>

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

TEST(ThrustHost, AnyNumberOfThreadsKeepsTiesInOrder) {
  const int usual = omp_get_max_threads();
  // The most come first, since LLVM's OpenMP runtime leaks when a team grows.
  omp_set_num_threads(8);
  const column keys = make_keys(dtype::u32, {data::shape::zipf, 9001, 700});
  const column_table expected = host::first_occurrence(keys, backend::cpu);
  const auto on_device = upload<u32>(keys);
  thrust::device_vector<i64> numbers(keys.size());
  thrust::sequence(numbers.begin(), numbers.end());

  for (const int threads : {8, 5, 3, 2, 1}) {
    omp_set_num_threads(threads);
    const sorted_map<u32, i64> map(on_device, numbers, duplicates::keep_first);
    EXPECT_TRUE(same(download(map.find(upload<u32>(expected.keys), -1)), expected.values))
        << threads;
    EXPECT_TRUE(same(download(histogram(on_device).values), host::histogram(keys).values))
        << threads;
  }
  omp_set_num_threads(usual);
}

TEST(ThrustHost, MergeRefusesASideThatOverflows) {
  const auto keys = device({3, 3});
  EXPECT_ERROR(kvtool::merge(keys, device<i64>({INT64_MAX, 1}), keys, device<i64>({0, 0}),
                             thrust::plus<i64>()),
               overflow_error, "key 3");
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
