// The caller's stream, allocator and output ranges are respected.
#include <kvtool/kvtool.hpp>

#include <thread>

#include "base/tuning.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/device_memory.cuh"
#include "support/oracle.hpp"
#include "thrust/allocation_cases.hpp"

namespace kvtool::test {
namespace {

/// Spins until released, or for some seconds at most.
__global__ void block_stream(const volatile int* released) {
  const long long start = clock64();
  while (*released == 0 && clock64() - start < 8'000'000'000LL) {
  }
}

TEST(Policy, ACallDoesNotWaitForOtherStreams) {
  SKIP_WITHOUT_GPU();
  const own_stream busy;
  const own_stream ours;
  watched_allocator pool(ours.handle);
  const auto keys = upload<u32>(make_keys(dtype::u32, {data::shape::uniform, 100000}));
  thrust::device_vector<u32> distinct(keys.size());
  thrust::device_vector<count_type> counts(keys.size());
  const auto count = [&] {
    histogram(thrust::cuda::par(pool).on(ours.handle), keys.begin(), keys.end(), distinct.begin(),
              counts.begin());
    histogram(thrust::cuda::par.on(ours.handle), keys.begin(), keys.end(), distinct.begin(),
              counts.begin());
  };
  count();

  int* released = nullptr;
  ASSERT_EQ(cudaMallocHost(&released, sizeof(int)), cudaSuccess);
  *released = 0;
  block_stream<<<1, 1, 0, busy.handle>>>(released);
  const std::size_t before = pool.allocations;
  count();
  EXPECT_EQ(cudaStreamQuery(busy.handle), cudaErrorNotReady);
  *released = 1;
  EXPECT_EQ(cudaStreamSynchronize(busy.handle), cudaSuccess);
  EXPECT_EQ(cudaFreeHost(released), cudaSuccess);
  EXPECT_GT(pool.allocations, before);
  EXPECT_EQ(pool.held, 0U);
}

TEST(Policy, UnalignedRangesAndExactlySizedOutputs) {
  SKIP_WITHOUT_GPU();
  const own_stream stream;
  watched_allocator pool(stream.handle);
  const auto policy = thrust::cuda::par(pool).on(stream.handle);
  constexpr u32 guard = 0xFEEDF00D;
  for (const data::shape form :
       {data::shape::outliers, data::shape::nearly_sorted, data::shape::zipf}) {
    const column all = make_keys(dtype::u32, {form, 9'000'001, 30000});
    const column_table expected =
        host::histogram(all.view().slice(1, all.size() - 1), {}, backend::cpu);
    const std::size_t rows = expected.keys.size();
    auto keys = upload<u32>(all);
    thrust::device_vector<u32> distinct(rows + 2, guard);
    thrust::device_vector<count_type> counts(rows + 2, guard);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    histogram(policy, keys.begin() + 1, keys.end(), distinct.begin() + 1, counts.begin() + 1);
    EXPECT_TRUE(same(download(distinct).view().slice(1, rows), expected.keys));
    EXPECT_TRUE(same(download(counts).view().slice(1, rows), expected.values));
    EXPECT_TRUE(distinct.front() == guard && distinct.back() == guard && counts.back() == guard);

    expand(policy, distinct.begin() + 1, distinct.end() - 1, counts.begin() + 1, keys.begin() + 1);
    EXPECT_TRUE(same(download(keys).view().slice(1, all.size() - 1),
                     host::expand(expected.keys, expected.values)));

    keys[5'000'000] = 0;
    EXPECT_THROW(histogram(policy, keys.begin() + 1, keys.end(), distinct.begin() + 1,
                           counts.begin() + 1, input_order::sorted),
                 unsorted_input);
    EXPECT_TRUE(distinct.back() == guard && counts.back() == guard);
  }
}

template <class Key>
void count_uneven_keys_from(std::size_t first) {
  const std::size_t rows = detail::tuning().thorough_rows * sizeof(Key) / 4 + 9;
  const column all = make_keys(dtype_of<Key>(), {data::shape::sparse_bits, rows});
  const column_table expected =
      host::histogram(all.view().slice(first, all.size() - first), {}, backend::cpu);
  const auto keys = upload<Key>(all);
  thrust::device_vector<Key> distinct(expected.keys.size());
  thrust::device_vector<count_type> counts(distinct.size());
  histogram(thrust::device, keys.begin() + first, keys.end(), distinct.begin(), counts.begin());
  EXPECT_TRUE(same(download(distinct), expected.keys));
  EXPECT_TRUE(same(download(counts), expected.values));
}

TEST(Policy, UnalignedKeysBetweenSplitters) {
  SKIP_WITHOUT_GPU();
  count_uneven_keys_from<u32>(3);
  count_uneven_keys_from<u64>(1);
}

TEST(Policy, ThreadsCallAtOnceOnTheirOwnStreams) {
  SKIP_WITHOUT_GPU();
  std::vector<std::jthread> threads;
  for (const data::shape form :
       {data::shape::range, data::shape::uniform, data::shape::zipf, data::shape::sorted}) {
    threads.emplace_back([form] {
      const own_stream stream;
      const column input = make_keys(dtype::u32, {form, 9'000'000, 30000});
      const column_table expected = host::histogram(input, {}, backend::cpu);
      const auto keys = upload<u32>(input);
      thrust::device_vector<u32> distinct(expected.keys.size());
      thrust::device_vector<count_type> counts(expected.keys.size());
      ASSERT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
      for (int turn = 0; turn < 20; ++turn) {
        histogram(thrust::cuda::par.on(stream.handle), keys.begin(), keys.end(), distinct.begin(),
                  counts.begin());
        ASSERT_TRUE(same({download(distinct), download(counts)}, expected));
      }
    });
  }
}

TEST(Policy, EveryFailedAllocationIsTypedAndLeaksNothing) {
  SKIP_WITHOUT_GPU();
  watched_allocator memory(nullptr);
  const auto policy = thrust::cuda::par(memory);
  // One block, a plain sort, a partition, and a dictionary with a spill.
  fail_in_every_operation(policy, memory, {data::shape::zipf, 1000});
  fail_in_every_operation(policy, memory, {data::shape::zipf, 100000});
  fail_in_every_operation(policy, memory, {data::shape::uniform, 9000000});
  fail_in_every_operation(policy, memory, {data::shape::outliers, 17000000});
  fail_in_every_change_of_a_map(policy, memory);
}

TEST(Policy, ANegativeCountWritesNothing) {
  SKIP_WITHOUT_GPU();
  const auto counts = upload<i32>(of({3, -2, 1}));
  thrust::device_vector<i32> out(4, 77);
  EXPECT_THROW(expand(thrust::device, counts.begin(), counts.end(), counts.begin(), out.begin()),
               negative_count);
  EXPECT_TRUE(same(download(out), of({77, 77, 77, 77})));
}

}  // namespace
}  // namespace kvtool::test
