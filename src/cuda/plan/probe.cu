#include "cuda/plan/probe.cuh"

#include <cub/block/block_merge_sort.cuh>

#include "base/sampling.hpp"
#include "cuda/block/block.cuh"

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
  static_assert(sizeof(storage) >= probe_size * sizeof(u64));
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
  // The host is written in whole lines, since each piece of one is a message of its own.
  __syncthreads();
  auto* staged = reinterpret_cast<u64*>(&storage);
  for (u32 i = 0; i < probe_items; ++i) staged[threadIdx.x * probe_items + i] = codes[i];
  __syncthreads();
  for (u32 i = threadIdx.x; i < probe_size; i += Threads) out[i] = staged[i];
  if (threadIdx.x == 0) out[probe_size] = ascending ? 1 : 0;
}

}  // namespace

key_sample probe(context& ctx, column_view keys) {
  const bool large = keys.size() >= ctx.thresholds().thorough_rows;
  const u32 threads = large ? large_probe_threads : small_probe_threads;
  const pinned_block found(ctx.kept(), pinned_size::small);
  auto* codes = typed<u64>(found.bytes());
  ctx.launch(large ? probe_kernel<large_probe_threads> : probe_kernel<small_probe_threads>,
             {1, threads}, keys, keys.size(), codes);
  ctx.wait();
  const u64* end = codes + std::size_t{threads} * probe_items;
  return {keys.size(), static_cast<int>(8 * size_of(keys.type())), *end != 0,
          std::vector<u64>(static_cast<const u64*>(codes), end)};
}

}  // namespace kvtool::detail::gpu
