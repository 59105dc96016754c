// The plan of each partition pass: its splitters are the quantiles of a sample.
//
// A key that fills several quantiles is the splitter of several buckets. The first counts its
// copies, and the others stay empty.
#pragma once

#include "cuda/leaf/block_sort.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
struct planner_storage {
  typename block_sort<Code, Threads>::storage sorter;
  typename piece_list<Threads>::storage pieces;
};

inline constexpr u32 first_plan_threads = 512;
/// Sampled codes that each warp ranks, so that one read of another code serves several.
inline constexpr u32 ranked_per_warp = 2;
inline constexpr u32 ranked_per_block = first_plan_threads / warp_lanes * ranked_per_warp;
inline constexpr u32 most_first_samples = first_plan_threads * 8;

/// Nothing else can run before this, so the whole grid shares the work. Every block draws the same
/// sample, and each warp counts the codes below a few of them.
template <class Code>
__global__ __launch_bounds__(first_plan_threads) void plan_first_pass_kernel(
    key_lists<Code> input, partition_layout<Code> layout, u32 oversampling, u32 seed,
    outcome_ref outcome) {
  follow_previous_kernel();
  __shared__ Code codes[most_first_samples];
  const u64 first_rows = input.rows[0]();
  const u64 rows = first_rows + input.rows[1]();
  const u32 samples = layout.buckets * oversampling;
  const sampler sample(samples, rows, seed);
  Code drawn[most_first_samples / first_plan_threads];
  for (Code& code : drawn) code = 0;
#pragma unroll
  for (u32 i = 0; i < most_first_samples / first_plan_threads; ++i) {
    const u32 index = i * first_plan_threads + threadIdx.x;
    const u64 row = sample[index];
    if (index < samples && rows != 0)
      drawn[i] = *(row < first_rows ? input.keys[0] + row : input.keys[1] + (row - first_rows));
  }
  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) {
      outcome.clear();
      *layout.size = {layout.buckets, 0};
      layout.bucket_splitters[layout.buckets - 1] = static_cast<Code>(~Code{0});
    }
    for (u32 leaf = threadIdx.x; leaf < layout.buckets && !layout.two_passes();
         leaf += first_plan_threads) {
      layout.leaves[leaf] = {0, 0, {leaf, 0, layout.first_tiles}};
      layout.chain.clear(leaf);
    }
  }
  input.codec.encode_all(drawn);
#pragma unroll
  for (u32 i = 0; i < most_first_samples / first_plan_threads; ++i)
    codes[i * first_plan_threads + threadIdx.x] = drawn[i];
  __syncthreads();

  const u32 first = blockIdx.x * ranked_per_block + warp() * ranked_per_warp;
  Code own[ranked_per_warp];
  u32 ranks[ranked_per_warp] = {};
#pragma unroll
  for (u32 i = 0; i < ranked_per_warp; ++i) own[i] = codes[first + i];
#pragma unroll 4
  for (u32 other = lane(); other < samples; other += warp_lanes) {
    const Code code = codes[other];
#pragma unroll
    for (u32 i = 0; i < ranked_per_warp; ++i) ranks[i] += precedes(code, other, own[i], first + i);
  }
#pragma unroll
  for (u32 i = 0; i < ranked_per_warp; ++i) {
    const u32 rank = warp_sum(ranks[i]);
    if (lane() == 0 && first + i < samples && rank != 0 && rank % oversampling == 0)
      layout.bucket_splitters[rank / oversampling - 1] = own[i];
  }
}

struct bucket_extent {
  u64 rows;
  u64 copies;
  u64 rows_before;
  u64 copies_before;
};

/// Adds up a bucket's column of the table. Ends with a barrier.
template <u32 Threads>
__device__ bucket_extent measure_bucket(const tile_set& tiles, bucket_span span) {
  __shared__ bucket_extent of_warps[Threads / warp_lanes];
  const auto add = [](bucket_extent a, bucket_extent b) {
    return bucket_extent{a.rows + b.rows, a.copies + b.copies, a.rows_before + b.rows_before,
                         a.copies_before + b.copies_before};
  };
  bucket_extent mine{};
#pragma unroll 4
  for (u32 tile = span.first_tile + threadIdx.x; tile < span.end_tile; tile += Threads) {
    const tile_tally start = tiles.starts(tile)[span.bucket];
    const tile_tally size = tiles.starts(tile)[span.bucket + 1] - start;
    mine = add(mine, {size.between(), size.copies(), start.between(), start.copies()});
  }
  mine = warp_combine(mine, add);
  if (lane() == 0) of_warps[warp()] = mine;
  __syncthreads();
  return warp_combine(of_warps[lane() % (Threads / warp_lanes)], add, Threads / warp_lanes);
}

/// The numbers of a bucket's leaves or tiles. They follow from its rows' positions, so no bucket
/// waits for another's count. A bucket gets at most one more than it needs.
struct numbering {
  __device__ numbering(u32 bucket, const bucket_extent& extent, u32 unit)
      : first(static_cast<u32>(extent.rows_before / unit) + bucket),
        size(static_cast<u32>((extent.rows_before + extent.rows) / unit) + bucket + 1 - first) {}

  u32 first;
  u32 size;
};

/// Goes once along a bucket's pieces, to fetch its sample and to find where each of its new tiles
/// starts and ends.
template <class Code, u32 Threads>
__device__ void survey_bucket(const partition_layout<Code>& layout, bucket_span span, u64 rows,
                              u32 samples, Code* sample_codes, tile_place* tiles) {
  const piece_list<Threads> pieces(shared_as<planner_storage<Code, Threads>>().pieces, layout.first,
                                   span);
  const sampler sample(larger(samples, 1U), rows);
  const u32 tile_rows = layout.second.tile_rows;
  // Even edges are the first rows of tiles, and odd ones the last.
  const u64 edges = 2 * divide_up(rows, tile_rows);
  const auto row_of_edge = [&](u64 edge) {
    return smaller((edge + 1) / 2 * tile_rows, rows) - edge % 2;
  };
  u32 drawn = threadIdx.x;
  u64 edge = threadIdx.x;
  bucket_totals seen{};
  for (u32 tile = span.first_tile; seen.rows < rows; tile += Threads) {
    const u64 skip = seen.rows;
    pieces.list(tile, skip, ~0U, seen);
    for (; drawn < samples && sample[drawn] < seen.rows; drawn += Threads) {
      const auto row = static_cast<u32>(sample[drawn] - skip);
      const u32 index = pieces.piece_of(row);
      const u64 slot =
          layout.first.first_slot(tile + index) + pieces[index].slot + (row - pieces[index].row);
      fetch(sample_codes + drawn, reinterpret_cast<const Code*>(layout.first.codes) + slot);
    }
    for (; edge < edges && row_of_edge(edge) < seen.rows; edge += Threads) {
      const auto row = static_cast<u32>(row_of_edge(edge) - skip);
      const u32 index = pieces.piece_of(row);
      tile_place& place = tiles[edge / 2];
      if (edge % 2 == 0) {
        place.span.first_tile = tile + index;
        place.skip = row - pieces[index].row;
      } else {
        place.span.end_tile = tile + index + 1;
      }
    }
  }
  finish_fetches();
}

/// A block for each bucket of the first pass.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void plan_second_pass_kernel(
    partition_layout<Code> layout) {
  follow_previous_kernel();
  const u32 bucket = blockIdx.x;
  const bucket_span span{bucket, 0, layout.first_tiles};
  const Code low = bucket == 0 ? 0 : layout.bucket_splitters[bucket - 1];
  const Code high = layout.bucket_splitters[bucket];
  const bucket_extent extent = measure_bucket<Threads>(layout.first, span);
  const u32 tile_rows = layout.second.tile_rows;
  const numbering leaves(bucket, extent, layout.mean_leaf_rows);
  const numbering tiles(bucket, extent, tile_rows);
  const u32 used_leaves = smaller(leaves.size, layout.second.table_width - 1);
  const auto used_tiles = static_cast<u32>(divide_up(extent.rows, tile_rows));
  const u64 before = extent.rows_before + extent.copies_before;

  block_sort<Code, Threads> sorter(shared_as<planner_storage<Code, Threads>>().sorter);
  const u32 samples =
      used_leaves == 1 ? 0 : smaller(used_leaves * layout.oversampling, Threads * tile_items);
  tile_place* places = layout.second_tiles + tiles.first;
  survey_bucket<Code, Threads>(layout, span, extent.rows, samples, sorter.codes(), places);
  for (u32 tile = threadIdx.x; tile < tiles.size; tile += Threads) {
    places[tile].span.bucket = bucket;
    places[tile].rows = static_cast<u32>(
        tile < used_tiles ? smaller<u64>(tile_rows, extent.rows - u64{tile} * tile_rows) : 0);
    places[tile].first_leaf = leaves.first;
    places[tile].leaves = used_leaves;
  }
  for (u32 leaf = threadIdx.x; leaf < leaves.size; leaf += Threads) {
    layout.leaves[leaves.first + leaf] = {before,
                                          leaf + 1 == used_leaves ? extent.copies : 0,
                                          {leaf, tiles.first, tiles.first + used_tiles}};
    layout.chain.clear(leaves.first + leaf);
  }
  if (threadIdx.x == 0) {
    layout.bucket_cursors[bucket] = before + extent.rows;
    layout.last_leaves[bucket] = leaves.first + used_leaves - 1;
    if (bucket + 1 == gridDim.x)
      *layout.size = {leaves.first + leaves.size, tiles.first + tiles.size};
  }
  __syncthreads();
  if (samples != 0) sorter.sort(samples, low, high);
  for (u32 leaf = threadIdx.x; leaf < leaves.size; leaf += Threads) {
    layout.leaf_splitters[leaves.first + leaf] =
        leaf + 1 < used_leaves ? sorter[(leaf + 1) * samples / used_leaves] : high;
  }
}

}  // namespace kvtool::detail::gpu
