// One leaf of keys with values, in one block.
#pragma once

#include <optional>

#include "cuda/even/leaf_tile.cuh"
#include "cuda/even/partition.cuh"

namespace kvtool::detail::gpu {

/// Moves rows into leaves that each fit a block, if the sample and then an exact count allow it.
template <class Code, class Value>
std::optional<partitioned<Code, Value>> partition_pairs(context& ctx, key_span<Code> keys,
                                                        const Value* values,
                                                        const key_sample& sample) {
  // Pairs have no route for oversized leaves, so the plan must make them very unlikely.
  constexpr double deviations = 5.5;
  kernel_limits limits = limits_of(ctx);
  limits.bitmap_codes = 0;
  // A probe cannot see keys that repeat a few times, and those make leaves vary more. Finding that
  // out costs one read, and then smaller leaves will do.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto leaves = plan_even_split(sample, limits, deviations);
    if (!leaves) break;
    if (auto moved = partition_evenly<Code, Value>(ctx, {keys, values}, *leaves, 0)) return moved;
    limits.leaf_rows = limits.leaf_rows * 3 / 4;
  }
  return std::nullopt;
}

/// Sorts the keys alone. Then each row finds its key and queues with its twins. Ends with a
/// barrier.
template <class Code, u32 Threads>
__device__ __noinline__ void place_by_search(key_span<Code> source) {
  using tile = leaf_tile<Code, Threads>;
  const auto size = static_cast<u32>(source.size);
  sort_shared<Code, leaf_items + 1>(size);
  tile::clear_table();
  __syncthreads();
  // A slot's word counts the rows queued there in its high half, and takes an origin in its low.
  for (u32 row = threadIdx.x; row < size; row += Threads) {
    const Code code = source[row];
    const u32 first =
        partition_point(0U, size, [&](u32 slot) { return tile::keys()[slot] < code; });
    atomicAdd(&tile::table()[first + (atomicAdd(&tile::table()[first], 1U << 16) >> 16)], row);
  }
  __syncthreads();
}

/// After `mark_cells`, sorts the keys in shared memory and calls `use_keys()`. Then the values take
/// the keys' room, in input order: slot s has the value at `origin(s)`. Ends with a barrier.
template <u32 Threads, class Code, class Value, class UseKeys>
__device__ void sort_pair_leaf(const leaf_tile<Code, Threads>& tile, key_span<Code> keys,
                               const Value* values, UseKeys use_keys) {
  using tile_type = leaf_tile<Code, Threads>;
  if (tile.template place<true>() == tile_type::order::unsorted)
    place_by_search<Code, Threads>(keys);

  Value mine[leaf_items];
#pragma unroll
  for (u32 i = 0; i < leaf_items; ++i) mine[i] = tile.holds(i) ? values[tile_type::row_of(i)] : 0;
  use_keys();
  __syncthreads();
  auto* staged = reinterpret_cast<Value*>(tile_type::keys());
  tile.for_rows([&](u32 i) { staged[tile_type::row_of(i)] = mine[i]; });
  __syncthreads();
}

}  // namespace kvtool::detail::gpu
