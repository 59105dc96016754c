// The merge path of two sorted lists, cut into tiles that never part equal keys. A block finds the
// distinct keys of its tile and where their rows are on each side.
#pragma once

#include "core/subtraction.hpp"
#include "cuda/look_back.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 merge_threads = 256;
/// Odd, so that threads walking side by side tend to different banks.
inline constexpr u32 merge_items = 15;
inline constexpr u32 merge_slots = merge_threads * merge_items;
/// How far a cut may move back to the start of a key's rows. Longer runs must be summed beforehand.
inline constexpr u32 merge_slack = 256;
inline constexpr u32 merge_stride = merge_slots - merge_slack;

struct merge_cut {
  u64 a;
  u64 b;
};

/// How many of the first `diagonal` merged keys come from `a`. Ties go to `a` first.
template <class Index, class Keys>
__device__ Index merge_path(const Keys& a, Index a_size, const Keys& b, Index b_size, Index diagonal) {
  return partition_point(diagonal > b_size ? diagonal - b_size : Index{0}, smaller(diagonal, a_size),
                         [&](Index i) { return a[i] <= b[diagonal - 1 - i]; });
}

template <class Code>
struct find_cut {
  __device__ u64 start_of(key_span<Code> keys, u64 row, Code code) const {
    if (row == 0 || keys[row - 1] != code) return row;
    return partition_point(row - smaller<u64>(row, merge_slack + 1), row,
                           [&](u64 i) { return keys[i] < code; });
  }

  __device__ void operator()(u64 tile) const {
    const u64 diagonal = smaller<u64>(tile * merge_stride, a.size + b.size);
    const u64 i = merge_path<u64>(a, a.size, b, b.size, diagonal);
    const u64 j = diagonal - i;
    merge_cut cut{i, j};
    if (i < a.size || j < b.size) {
      const Code next = j == b.size || (i < a.size && a[i] <= b[j]) ? a[i] : b[j];
      cut = {start_of(a, i, next), start_of(b, j, next)};
      if (diagonal - cut.a - cut.b > merge_slack) defect->report(0);
    }
    cuts[tile] = cut;
  }

  key_span<Code> a;
  key_span<Code> b;
  merge_cut* cuts;
  lowest_report* defect;
};

template <class Code>
struct merge_tile {
  /// Returns false if this thread saw keys out of order. Needs a barrier before and after.
  __device__ bool in_order(key_span<Code> a_keys, key_span<Code> b_keys) const {
    bool ordered = true;
    for (u32 slot = threadIdx.x + 1; slot < size; slot += merge_threads) {
      ordered &= slot == a_size || keys[slot - 1] <= keys[slot];
    }
    if (threadIdx.x == 0 && a_size != 0 && from.a != 0) ordered &= a_keys[from.a - 1] <= keys[0];
    if (threadIdx.x == 1 && a_size != size && from.b != 0) ordered &= b_keys[from.b - 1] <= keys[a_size];
    return ordered;
  }

  __device__ void load(key_span<Code> a_keys, key_span<Code> b_keys) const {
    const Code* a = a_keys.data + from.a;
    const Code* b = b_keys.data + from.b - a_size;
    Code stored[merge_items];
#pragma unroll
    for (u32 i = 0; i < merge_items; ++i) {
      const u32 slot = i * merge_threads + threadIdx.x;
      stored[i] = slot < size ? (slot < a_size ? a : b)[slot] : 0;
    }
#pragma unroll
    for (u32 i = 0; i < merge_items; ++i) {
      const u32 slot = i * merge_threads + threadIdx.x;
      keys[slot] = (slot < a_size ? a_keys.codec : b_keys.codec).encode(stored[i]);
    }
  }

  /// Walks this thread's stretch of the path. For each step that starts a key which the join keeps,
  /// it sets a bit of the result and notes both sides' slots in `heads`, a's in the high half.
  __device__ u32 walk(join_kind join, u32 (&heads)[merge_items]) const {
    const u32 diagonal = smaller(threadIdx.x * merge_items, size);
    const Code* a = keys;
    u32 i = merge_path<u32>(a, a_size, a + a_size, size - a_size, diagonal);
    u32 j = a_size + diagonal - i;
    Code previous = larger<Code>(i != 0 ? keys[i - 1] : 0, j != a_size ? keys[j - 1] : 0);
    // A read at the end of a side is never used, and `keys` has one slot to spare for it.
    Code a_key = keys[i];
    Code b_key = keys[j];
    u32 kept = 0;
#pragma unroll
    for (u32 step = 0; step < merge_items; ++step) {
      if (diagonal + step >= size) break;
      const bool take_a = j == size || (i < a_size && a_key <= b_key);
      const Code code = take_a ? a_key : b_key;
      const bool starts = code != previous || diagonal + step == 0;
      if (starts && join_keeps(join, take_a, j != size && b_key == code)) kept |= 1U << step;
      heads[step] = i << 16 | j;
      previous = code;
      const Code next = keys[take_a ? ++i : ++j];
      a_key = take_a ? next : a_key;
      b_key = take_a ? b_key : next;
    }
    return kept;
  }

  struct joined_row {
    Code code;
    row_range a;
    row_range b;
  };

  [[nodiscard]] __device__ joined_row row_at(u32 head) const {
    const u32 i = head >> 16;
    const u32 j = head & 0xFFFFU;
    const Code code = j == size || (i < a_size && keys[i] <= keys[j]) ? keys[i] : keys[j];
    u32 i_end = i;
    u32 j_end = j;
    while (i_end < a_size && keys[i_end] == code) ++i_end;
    while (j_end < size && keys[j_end] == code) ++j_end;
    return {code, {from.a + i, i_end - i}, {from.b + (j - a_size), j_end - j}};
  }

  /// a's keys, then b's.
  Code* keys;
  merge_cut from;
  u32 a_size;
  u32 size;
};

/// `Values` has `prefetch(a rows, b rows)`, and `put(row, a rows, b rows)`, which returns false for
/// a result that does not fit.
template <class Code, class Values>
__global__ __launch_bounds__(merge_threads, 4) void join_kernel(
    key_span<Code> a, key_span<Code> b, const merge_cut* cuts, join_kind join, tile_chain chain,
    key_writer<Code> keys_out, Values values) {
  __shared__ Code keys[merge_slots + 1];
  __shared__ u32 rows[merge_slots];
  const u32 index = chain.take_tile();
  const merge_cut from = cuts[index];
  const merge_cut to = cuts[index + 1];
  lowest_report& defect = chain.outcome()->defect;

  // Cuts of unsorted input can be anywhere.
  const bool fits = from.a <= to.a && from.b <= to.b && to.a - from.a + to.b - from.b <= merge_slots;
  const auto a_size = static_cast<u32>(fits ? to.a - from.a : 0);
  const auto b_size = static_cast<u32>(fits ? to.b - from.b : 0);
  const merge_tile<Code> tile{keys, from, a_size, a_size + b_size};
  const bool abandoned = threadIdx.x == 0 && defect.peek() == 0;
  tile.load(a, b);
  values.prefetch({from.a, a_size}, {from.b, b_size});
  __syncthreads();
  if (__syncthreads_or(!fits || abandoned || !tile.in_order(a, b)) != 0) {
    if (threadIdx.x == 0) defect.report(0);
    chain.publish(index, tile_chain::poisoned);
    (void)chain.rows_before(index, tile_chain::poisoned);
    return;
  }

  u32 heads[merge_items];
  const u32 kept = tile.walk(join, heads);
  const prefix<u32> places = block_prefix_sum<merge_threads, u32>(__popc(kept));
  chain.publish(index, places.total);
  u32 place = places.before;
#pragma unroll
  for (u32 step = 0; step < merge_items; ++step) {
    if ((kept >> step & 1U) != 0) rows[place++] = heads[step];
  }
  const u64 first = chain.rows_before(index, places.total);
  if (first >= tile_chain::poisoned) return;

  for (u32 row = threadIdx.x; row < places.total; row += merge_threads) {
    const auto joined = tile.row_at(rows[row]);
    keys_out.put(first + row, joined.code);
    if (!values.put(first + row, joined.a, joined.b)) chain.outcome()->overflow.report(first + row);
  }
}

/// Joins two sorted lists. A defect means that one is not sorted, or that a key has more rows than
/// a tile can take. Waits for the stream.
template <class Code, class Values>
chain_outcome join_sorted(context& ctx, key_span<Code> a, key_span<Code> b, join_kind join,
                          key_writer<Code> keys_out, Values values) {
  const chain_storage links(ctx, divide_up(a.size + b.size, merge_stride));
  const buffer<merge_cut> cuts(ctx, links.tiles() + 1);
  each_row(ctx, cuts.size(), find_cut<Code>{a, b, cuts.data(), &links.chain().outcome()->defect});
  ctx.launch(join_kernel<Code, Values>, {links.tiles(), merge_threads}, a, b, cuts.data(), join,
             links.chain(), keys_out, values);
  return links.outcome();
}

}  // namespace kvtool::detail::gpu
