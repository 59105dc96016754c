// Joins two sorted lists in one pass. The merge path is cut into tiles that never part equal keys,
// and a look-back tells each tile where its rows go.
#pragma once

#include "cuda/block/look_back.cuh"
#include "cuda/sorted/merge_tile.cuh"

namespace kvtool::detail::gpu {

/// Runs this long leave most of a block idle, so it is better to sum them beforehand if they are
/// common.
inline constexpr u32 long_run_rows = 32;

template <class Code>
struct find_cut {
  __device__ u64 start_of(key_span<Code> keys, u64 row, Code code) const {
    if (row == 0 || keys[row - 1] != code) return row;
    return partition_point(row - smaller<u64>(row, merge_slack + 1), row,
                           [&](u64 i) { return keys[i] < code; });
  }

  /// The merge path, sought first around where it would be if both sides were spread alike.
  __device__ u64 from_a(u64 diagonal) const {
    const auto before = [&](u64 i) { return a[i] <= b[diagonal - 1 - i]; };
    u64 low = diagonal > b.size ? diagonal - b.size : 0;
    u64 high = smaller<u64>(diagonal, a.size);
    const auto guess = static_cast<u64>(static_cast<double>(diagonal) * a.size / (a.size + b.size));
    for (u64 reach = 512; high - low > 4 * reach; reach *= 16) {
      const u64 left = smaller(larger(guess, low + reach) - reach, high - 1);
      const u64 right = smaller(left + 2 * reach, high - 1);
      const bool past_left = before(left);
      const bool past_right = before(right);
      low = !past_left ? low : past_right ? right + 1 : left + 1;
      high = !past_left ? left : past_right ? high : right;
      if (low >= high) return high;
    }
    return partition_point(low, high, before);
  }

  __device__ void operator()(u64 tile) const {
    const u64 diagonal = smaller<u64>(tile * merge_stride, a.size + b.size);
    const u64 i = from_a(diagonal);
    const u64 j = diagonal - i;
    merge_cut cut{i, j};
    if (i < a.size || j < b.size) {
      const Code next = j == b.size || (i < a.size && a[i] <= b[j]) ? a[i] : b[j];
      cut = {start_of(a, i, next), start_of(b, j, next)};
      const u64 moved = diagonal - cut.a - cut.b;
      if (moved > long_run_rows) atomic_add(objections, moved > merge_slack ? a.size + b.size : 8);
    }
    cuts[tile] = cut;
  }

  key_span<Code> a;
  key_span<Code> b;
  merge_cut* cuts;
  /// The join is called off if these outnumber the tiles.
  u64* objections;
};

/// A tile's joined rows, ready to be written from row `first` of the result on.
template <class Code>
struct joined_tile {
  merge_tile<Code> tile;
  const merge_head* heads;
  u32 rows;
  u64 first;
  /// Some key has several rows on one side.
  bool repeats;
};

/// Blocks per multiprocessor, as shared memory allows. They hide each other's look-back.
template <class Code>
inline constexpr u32 merge_blocks =
    sizeof(Code) == 4 ? resident_threads / merge_threads * 3 / 4 : 4;

/// `Values` has `write(joined_tile, overflow)`, which reports the rows whose result does not fit.
template <class Code, class Values>
__global__ __launch_bounds__(merge_threads, merge_blocks<Code>) void join_kernel(
    key_span<Code> a, key_span<Code> b, const merge_cut* cuts, join_kind join, tile_chain chain,
    key_writer<Code> keys_out, Values values) {
  follow_previous_kernel();
  __shared__ Code keys[merge_slots + merge_items + 1];
  __shared__ merge_head heads[merge_slots];
  lowest_report& defect = chain.outcome()->defect;
  if (chain.outcome()->tally > chain.tiles()) {
    if (grid_thread() == 0) defect.report(0);
    return;
  }
  const bool abandoned = threadIdx.x == warp_lanes && defect.peek() == 0;
  const u32 index = chain.take_tile();
  const merge_cut from = cuts[index];
  const merge_cut to = cuts[index + 1];

  // Cuts of unsorted input can be anywhere.
  const bool fits =
      from.a <= to.a && from.b <= to.b && to.a - from.a + to.b - from.b <= merge_slots;
  const auto a_size = static_cast<u32>(fits ? to.a - from.a : 0);
  const auto b_size = static_cast<u32>(fits ? to.b - from.b : 0);
  const merge_tile<Code> tile{keys, from, a_size, a_size + b_size};
  const auto seen = tile.load(a, b);
  if (__syncthreads_or(!fits || abandoned || seen.unsorted) != 0) {
    if (threadIdx.x == 0) defect.report(0);
    chain.publish(index, tile_chain::poisoned);
    (void)chain.rows_before(index, tile_chain::poisoned);
    return;
  }

  const merge_walk walk = tile.walk();
  const u32 kept = walk.kept_by(join);
  prefix<u32> rows = block_prefix_sum<merge_threads, u32>(__popc(kept));
  chain.publish(index, rows.total);
  walk.for_each_head(kept, [&](merge_head head) { heads[rows.before++] = head; });
  const bool repeats = __syncthreads_or(seen.repeats) != 0;
  const u64 first = chain.rows_before(index, rows.total);
  if (first >= tile_chain::poisoned) return;

  values.write(joined_tile<Code>{tile, heads, rows.total, first, repeats},
               chain.outcome()->overflow);
  keys_out.with_direct_form([&](auto put) {
#pragma unroll 4
    for (u32 row = threadIdx.x; row < rows.total; row += merge_threads)
      put(first + row, keys[heads[row].either()]);
  });
}

/// Joins two sorted lists. A defect means that one is not sorted, or that a key has more rows than
/// a tile can take. Waits for the stream.
template <class Code, class Values>
chain_outcome join_sorted(context& ctx, key_span<Code> a, key_span<Code> b, join_kind join,
                          key_writer<Code> keys_out, Values values) {
  const chain_storage links(ctx, divide_up(a.size + b.size, merge_stride));
  const buffer<merge_cut> cuts(ctx, links.tiles() + 1);
  each_row(ctx, cuts.size(), find_cut<Code>{a, b, cuts.data(), &links.chain().outcome()->tally});
  ctx.launch(join_kernel<Code, Values>, {links.tiles(), merge_threads}, a, b, cuts.data(), join,
             links.chain(), keys_out, values);
  return links.outcome();
}

}  // namespace kvtool::detail::gpu
