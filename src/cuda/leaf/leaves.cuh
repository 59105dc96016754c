// The leaves. A block gathers one, sorts it, marks its groups, learns from a look-back how many
// came before, and writes what was asked for: keys, counts, offsets, payloads, and rows' groups.
#pragma once

#include "cuda/leaf/oversized.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
class sorted_leaf {
  using sorter_type = block_sort<Code, Threads>;
  static constexpr u32 warps = Threads / warp_lanes;

 public:
  struct storage {
    typename sorter_type::storage sorter;
    typename piece_list<Threads>::storage pieces;
    /// For 32 sorted positions: a bit for each that starts a group, and the groups before them.
    uint2 heads[sorter_type::slots / warp_lanes];
    u32 warp_groups[warps];
  };

  __device__ static storage& shared() { return shared_as<storage>(); }

  /// The leaf's codes are in shared memory.
  __device__ sorted_leaf(leaf_extent<Code> extent, bool track_rows)
      : sorter_(shared().sorter), size_(static_cast<u32>(extent.rows)) {
    if (size_ == 0) return;
    sorter_.sort(size_, extent.low, extent.splitter, track_rows);
    mark_groups();
  }

  [[nodiscard]] __device__ u32 groups() const { return groups_; }

  /// Notes where each group starts. A barrier must follow.
  __device__ void list_groups() const {
    if (size_ == 0) return;
    if (lane() < warp_words()) shared().heads[warp() * warp_words() + lane()] = own_word_;
    for (u32 word = 0; word < warp_words(); ++word) {
      const u32 bits = __shfl_sync(all_lanes, own_word_.x, static_cast<int>(word));
      const u32 before = __shfl_sync(all_lanes, own_word_.y, static_cast<int>(word));
      if ((bits >> lane() & 1U) != 0)
        starts()[before + __popc(bits & lanes_below())] = static_cast<u16>(position_in(word));
    }
  }

  __device__ void write_groups(const group_writer<Code>& out, u64 first, u64 position) const {
#pragma unroll 2
    for (u32 group = threadIdx.x; group < groups_; group += Threads) {
      const u32 start = starts()[group];
      const u32 end = group + 1 < groups_ ? starts()[group + 1] : size_;
      out.put(first + group, sorter_[start], end - start, position + start);
    }
  }

  /// Tells each row's slot its group. The list of groups must have served.
  __device__ void write_row_groups(const piece_list<Threads>& pieces, index_column out,
                                   u64 first) const {
    u16* row_groups = starts();
    for_items<Threads>(size_, [&](u32 item, u32 row) {
      const u32 position = sorter_.position(item);
      const uint2 word = shared().heads[position / warp_lanes];
      row_groups[row] = static_cast<u16>(word.y + __popc(word.x << (31 - position % 32)) - 1);
    });
    __syncthreads();
    pieces.for_rows_again(0, size_,
                          [&](u32 row, u64 slot) { out.put(slot, first + row_groups[row]); });
  }

  /// Writes the payloads in key order. The codes must have served.
  template <class Word>
  __device__ void write_payloads(const piece_list<Threads>& pieces, const Word* in,
                                 Word* out) const {
    auto* staged = reinterpret_cast<Word*>(shared().sorter.words);
    u16* rows = shared().sorter.cells;
    pieces.for_rows_again(0, size_, [&](u32 row, u64 slot) { fetch(staged + row, in + slot); });
    for_items<Threads>(
        size_, [&](u32 item, u32 row) { rows[sorter_.position(item)] = static_cast<u16>(row); });
    finish_fetches();
    __syncthreads();
#pragma unroll 4
    for (u32 position = threadIdx.x; position < size_; position += Threads)
      out[position] = staged[rows[position]];
  }

 private:
  __device__ static u16* starts() { return shared().sorter.tags; }

  /// Each warp marks this many consecutive words of positions, and each lane keeps one of them.
  [[nodiscard]] __device__ u32 warp_words() const { return (size_ + Threads - 1) / Threads; }
  [[nodiscard]] __device__ u32 position_in(u32 word) const {
    return (warp() * warp_words() + word) * warp_lanes + lane();
  }

  __device__ void mark_groups() {
    // Past the end, positions repeat the last code and so start nothing.
    const auto code_at = [&](u32 position) { return sorter_[smaller(position, size_ - 1)]; };
    Code carried = code_at(larger(position_in(0) - lane(), 1U) - 1);
    u32 in_warp = 0;
#pragma unroll 2
    for (u32 word = 0; word < warp_words(); ++word) {
      const Code code = code_at(position_in(word));
      const Code previous = __shfl_sync(all_lanes, lane() == warp_lanes - 1 ? carried : code,
                                        static_cast<int>(lane() + warp_lanes - 1));
      const u32 bits = __ballot_sync(all_lanes, code != previous || position_in(word) == 0);
      if (lane() == word) own_word_ = {bits, in_warp};
      in_warp += __popc(bits);
      carried = code;
    }
    if (lane() == 0) shared().warp_groups[warp()] = in_warp;
    __syncthreads();
    const u32 of_warp = lane() < warps ? shared().warp_groups[lane()] : 0;
    own_word_.y += warp_sum(lane() < warp() ? of_warp : 0);
    groups_ = warp_sum(of_warp);
  }

  sorter_type sorter_;
  u32 size_;
  u32 groups_ = 0;
  uint2 own_word_{};
};

/// Returns the number of the group that follows the leaf's rows.
template <class Code, u32 Threads>
__device__ u64 finish_leaf(const partition_layout<Code>& layout, const group_writer<Code>& out,
                           const piece_list<Threads>& pieces, leaf_extent<Code> extent,
                           u32 splitter_groups) {
  const u32 leaf = blockIdx.x;
  const bool tracks_rows = layout.payload_width != 0 || layout.groups.wanted();
  const sorted_leaf<Code, Threads> sorted(extent, tracks_rows);
  layout.chain.publish(leaf, sorted.groups() + splitter_groups);
  sorted.list_groups();
  const u64 first = layout.chain.rows_before(leaf, sorted.groups() + splitter_groups);
  sorted.write_groups(out, first, extent.position);
  if (tracks_rows && extent.rows != 0) {
    __syncthreads();
    if (layout.groups.wanted()) sorted.write_row_groups(pieces, layout.groups, first);
    if (layout.payload_width != 0) {
      with_width(layout.payload_width, [&]<class Word>(Word) {
        sorted.write_payloads(pieces, reinterpret_cast<const Word*>(layout.last().payload),
                              reinterpret_cast<Word*>(out.sorted) + extent.position);
      });
    }
  }
  return first + sorted.groups();
}

/// The same for too many rows. Later leaves wait, since it cannot count its groups beforehand.
template <class Code, u32 Threads>
__device__ __noinline__ u64 finish_oversized_leaf(const partition_layout<Code>& layout,
                                                  const group_writer<Code>& out, bucket_span span,
                                                  leaf_extent<Code> extent, u32 splitter_groups) {
  auto& shared = sorted_leaf<Code, Threads>::shared();
  const u64 first = layout.chain.rows_before(blockIdx.x);
  const u64 end = oversized_leaf<Code, Threads>(shared.sorter, {shared.pieces, layout.last(), span},
                                                layout, extent)
                      .write(out, first);
  layout.chain.publish_through(blockIdx.x, end + splitter_groups);
  return end;
}

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void leaves_kernel(
    key_lists<Code> input, const __grid_constant__ partition_layout<Code> layout,
    const __grid_constant__ group_writer<Code> out, outcome_ref outcome) {
  follow_previous_kernel();
  auto& shared = sorted_leaf<Code, Threads>::shared();
  const u32 leaf = blockIdx.x;
  const u32 leaves = layout.size->leaves;
  const leaf_place place = layout.leaves[leaf];
  const Code low = leaf == 0 ? 0 : layout.leaf_splitters[leaf - 1];
  const Code splitter = layout.leaf_splitters[leaf];
  if (leaf >= leaves) return;

  u64 end = 0;
  if (leaf != 0 && low == splitter) {
    layout.chain.publish(leaf, 0);
    if (leaf + 1 != leaves) return;
    end = layout.chain.rows_before(leaf);
  } else {
    const piece_list<Threads> pieces(shared.pieces, layout.last(), place.span);
    const auto* codes = reinterpret_cast<const Code*>(layout.last().codes);
    const bucket_totals totals = pieces.for_rows(0, layout.most_leaf_rows, [&](u32 row, u64 slot) {
      fetch(reinterpret_cast<Code*>(shared.sorter.words) + row, codes + slot);
    });
    finish_fetches();
    __syncthreads();
    const leaf_extent<Code> extent{low, splitter, place.before + totals.before, totals.rows};
    const u64 copies = totals.copies + place.earlier_copies;
    const u32 splitter_groups = copies != 0 ? 1 : 0;
    end = totals.rows <= layout.most_leaf_rows
              ? finish_leaf(layout, out, pieces, extent, splitter_groups)
              : finish_oversized_leaf<Code, Threads>(layout, out, place.span, extent,
                                                     splitter_groups);
    if (threadIdx.x == 0 && copies != 0) {
      out.put(end, splitter, copies, extent.position + extent.rows);
      layout.leaf_cursors[leaf] = extent.position + extent.rows;
      if (layout.groups.wanted()) layout.groups.put(layout.splitter_entries + leaf, end);
    }
    end += splitter_groups;
  }
  if (threadIdx.x != 0 || leaf + 1 != leaves) return;
  outcome.set_rows(end);
  if (out.offsets != nullptr) out.offsets[end] = input.rows[0]() + input.rows[1]();
}

}  // namespace kvtool::detail::gpu
