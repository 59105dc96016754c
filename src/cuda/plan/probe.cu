#include "cuda/plan/probe.cuh"

#include <cub/block/block_merge_sort.cuh>

#include "base/sampling.hpp"
#include "cuda/block/block.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 probe_items = 4;
/// As many keys as one block sorts in 48 KiB, or a quarter of that where the time would show.
constexpr u32 large_probe_threads = 1024;
constexpr u32 small_probe_threads = 256;

/// Writes the sorted sample, then 1 if it was in order.
template <u32 Threads>
__global__ __launch_bounds__(Threads) void probe_kernel(key_reader keys, u64 rows, u64* out) {
  follow_previous_kernel();
  constexpr u32 probe_size = Threads * probe_items;
  using sorter = cub::BlockMergeSort<u64, Threads, probe_items>;
  __shared__ typename sorter::TempStorage storage;
  __shared__ u64 lasts[Threads];

  u64 codes[probe_items];
  u64 successors[probe_items];
  with_type(keys.type, [&]<class Key>(Key) {
#pragma unroll
    for (u32 i = 0; i < probe_items; ++i) {
      const u64 row = sample_row(threadIdx.x * probe_items + i, probe_size, rows);
      codes[i] = encode_key(load<Key>(keys.bytes, row));
      successors[i] = encode_key(load<Key>(keys.bytes, smaller(row + 1, rows - 1)));
    }
  });
  lasts[threadIdx.x] = codes[probe_items - 1];
  __syncthreads();
  u64 previous = threadIdx.x == 0 ? 0 : lasts[threadIdx.x - 1];
  bool ascending = true;
  for (u32 i = 0; i < probe_items; ++i) {
    ascending = ascending && previous <= codes[i] && codes[i] <= successors[i];
    previous = codes[i];
  }
  ascending = __syncthreads_and(ascending) != 0;

  if (!ascending) sorter(storage).Sort(codes, [](u64 a, u64 b) { return a < b; });
  for (u32 i = 0; i < probe_items; ++i) out[threadIdx.x * probe_items + i] = codes[i];
  if (threadIdx.x == 0) out[probe_size] = ascending ? 1 : 0;
}

template <class Code>
struct draw_row {
  __device__ void operator()(u64 index) const {
    out[index] = keys[sample_row(index, size, keys.size)];
  }

  key_span<Code> keys;
  u64 size;
  Code* out;
};

}  // namespace

key_sample probe(context& ctx, column_view keys) {
  const bool large = keys.size() >= ctx.thresholds().thorough_rows;
  const u32 threads = large ? large_probe_threads : small_probe_threads;
  const buffer<u64> result(ctx, threads * probe_items + 1);
  ctx.launch(large ? probe_kernel<large_probe_threads> : probe_kernel<small_probe_threads>,
             {1, threads}, keys, keys.size(), result.data());
  key_sample sample{keys.size(), static_cast<int>(8 * size_of(keys.type())), false,
                    std::vector<u64>(result.size())};
  ctx.read_bytes(std::as_writable_bytes(std::span(sample.codes)), result.bytes());
  sample.ascending = sample.codes.back() != 0;
  sample.codes.pop_back();
  return sample;
}

template <class Code>
buffer<Code> sorted_sample(context& ctx, key_span<Code> keys, std::size_t size) {
  buffer<Code> codes(ctx, size);
  buffer<Code> spare(ctx, size);
  each_row(ctx, size, draw_row<Code>{keys, size, codes.data()});
  const bool in_spare = sort_in_either(ctx, codes.data(), spare.data(), size) != codes.data();
  return in_spare ? std::move(spare) : std::move(codes);
}

template buffer<u32> sorted_sample(context&, key_span<u32>, std::size_t);
template buffer<u64> sorted_sample(context&, key_span<u64>, std::size_t);

}  // namespace kvtool::detail::gpu
