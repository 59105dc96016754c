#include "cuda/counters/dictionary.cuh"

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/sampling.hpp"
#include "cuda/partition/grouping.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Finds all but e^-9 of the keys of the largest dictionary.
constexpr std::size_t sample_rows = std::size_t{1} << 17;
constexpr u32 threads = 1024;
constexpr u32 items = 8;
/// Keys seen this often are all equally welcome.
constexpr u32 most_hits = 63;

template <class Code>
struct draw_row {
  __device__ void operator()(u64 index) const {
    out[index] = keys[sample_row(index, size, keys.size)];
  }

  key_span<Code> keys;
  u64 size;
  Code* out;
};

struct selection {
  u32 size;
  /// Sampled rows that stand for rows the dictionary will find.
  u32 covered;
};

/// The fewest hits in the sample that leave at most `capacity` keys.
__device__ u32 least_hits(const u64* hits, u32 keys, u32 capacity) {
  __shared__ u32 keys_with[most_hits + 1];
  if (threadIdx.x <= most_hits) keys_with[threadIdx.x] = 0;
  __syncthreads();
  for (u32 key = threadIdx.x; key < keys; key += threads) {
    atomicAdd(&keys_with[smaller<u64>(hits[key], most_hits)], 1);
  }
  __syncthreads();
  u32 least = 1;
  for (u32 left = keys; left > capacity && least < most_hits; ++least) left -= keys_with[least];
  return least;
}

template <class Code>
__global__ __launch_bounds__(threads) void select_kernel(const Code* codes, const u64* hits,
                                                         row_count distinct, u32 capacity,
                                                         Code* chosen, selection* out) {
  follow_previous_kernel();
  const auto keys = static_cast<u32>(distinct());
  const u32 least = least_hits(hits, keys, capacity);
  u32 size = 0;
  u32 covered = 0;
  for (u32 first = 0; first < keys; first += threads * items) {
    const u32 mine = first + threadIdx.x * items;
    u32 seen[items];
    u32 taken = 0;
    for (u32 i = 0; i < items; ++i) {
      seen[i] = mine + i < keys ? static_cast<u32>(hits[mine + i]) : 0;
      taken += seen[i] >= least ? 1 : 0;
    }
    const prefix<u32> places = block_prefix_sum<threads>(taken);
    for (u32 i = 0, place = size + places.before; i < items && place < capacity; ++i) {
      if (seen[i] >= least) chosen[place++] = codes[mine + i];
      // Keys that only just passed were lucky; leaving them out is the Good-Turing estimate.
      if (seen[i] > least) covered += seen[i];
    }
    size += places.total;
    __syncthreads();
  }
  covered = block_prefix_sum<threads>(covered).total;
  if (threadIdx.x == 0) *out = {smaller(size, capacity), covered};
}

}  // namespace

template <class Code>
dictionary<Code> find_frequent_keys(context& ctx, key_span<Code> keys, const key_sample& probed,
                                    std::size_t bytes_per_key) {
  constexpr std::size_t least_index_bytes = 2 * sizeof(u32);
  const std::size_t capacity =
      smaller(ctx.thresholds().dictionary_keys,
              ctx.shared_bytes() / (sizeof(Code) + bytes_per_key + least_index_bytes));
  dictionary<Code> result{buffer<Code>(ctx, capacity)};
  std::vector<Code> known;
  std::ranges::unique_copy(probed.codes, std::back_inserter(known));
  if (shows_every_key(probed) && known.size() <= capacity) {
    // CUDA has taken its copy of pageable memory when this returns.
    ctx.copy(result.codes.data(), known.data(), known.size());
    result.size = static_cast<u32>(known.size());
    result.miss_share = 0;
    return result;
  }

  const buffer<Code> sample(ctx, smaller(keys.size, sample_rows));
  const buffer<Code> seen(ctx, sample.size());
  const buffer<u64> hits(ctx, sample.size());
  const outcome counted(ctx);
  each_row(ctx, sample.size(), draw_row<Code>{keys, sample.size(), sample.data()});
  group(ctx,
        {.keys = column_view(sample.data(), sample.size()),
         .distinct = seen.bytes(),
         .counts = {hits.bytes()}},
        counted.ref());
  const host_visible<selection> chosen(ctx);
  ctx.launch(select_kernel<Code>, {1, threads}, seen.data(), hits.data(),
             counted.rows(sample.size()), static_cast<u32>(capacity), result.codes.data(),
             chosen.get());
  const selection found = chosen.read();
  result.size = found.size;
  result.miss_share = 1 - found.covered / static_cast<double>(sample.size());
  return result;
}

template dictionary<u32> find_frequent_keys(context&, key_span<u32>, const key_sample&,
                                            std::size_t);
template dictionary<u64> find_frequent_keys(context&, key_span<u64>, const key_sample&,
                                            std::size_t);

}  // namespace kvtool::detail::gpu
