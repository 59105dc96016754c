// Tiles, which is what a partition pass leaves behind, and how a block gathers a bucket from them.
//
// A pass moves no row out of its tile. It orders the tile by bucket, and notes in a table where
// each bucket's piece starts. So it needs no count beforehand, and reads and writes each row once.
// Bucket b holds the codes above splitter b - 1 and below splitter b. Copies of splitter b are only
// counted; their payloads follow the buckets in the tile.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// Buckets per thread that a pass can make.
inline constexpr u32 buckets_per_thread = 2;

/// Rows of a tile between splitters in the low half, and copies of splitters in the high half.
/// One sum serves both.
struct tile_tally {
  static constexpr u32 one_copy = 1U << 16;

  [[nodiscard]] __device__ u32 between() const { return word & (one_copy - 1); }
  [[nodiscard]] __device__ u32 copies() const { return word >> 16; }
  __device__ friend tile_tally operator-(tile_tally a, tile_tally b) { return {a.word - b.word}; }

  u32 word;
};

struct tile_set {
  /// Entry b tallies the tile's rows before bucket b. One more entry follows the last bucket.
  [[nodiscard]] __device__ tile_tally* starts(u32 tile) const {
    return table + u64{tile} * table_width;
  }
  [[nodiscard]] __device__ u64 first_slot(u32 tile) const { return u64{tile} * tile_rows; }

  std::byte* codes;
  std::byte* payload;
  tile_tally* table;
  u32 tile_rows;
  u32 table_width;
};

/// One bucket of some consecutive tiles.
struct bucket_span {
  u32 bucket;
  u32 first_tile;
  u32 end_tile;
};

struct bucket_totals {
  u64 rows;
  u64 copies;
  /// The rows of earlier buckets, with their copies.
  u64 before;
};

/// Starts a copy from device to shared memory. `finish_fetches` and a barrier must follow.
template <class T>
__device__ void fetch(T* shared, const T* global) {
  __pipeline_memcpy_async(shared, global, sizeof(T));
}

__device__ inline void finish_fetches() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

/// Reads a bucket's pieces, as many at a time as the block has threads. The whole block makes every
/// call. Rows are numbered in the order of their tiles.
template <u32 Threads>
class piece_list {
  static constexpr u32 warps = Threads / warp_lanes;

 public:
  struct alignas(8) piece {
    u32 row;
    u16 slot;
    u16 size;
  };
  struct storage {
    piece pieces[Threads];
    u32 warp_rows[warps];
    u32 warp_copies[warps];
    u32 warp_before[warps];
  };

  __device__ piece_list(storage& shared, const tile_set& tiles, bucket_span span)
      : shared_(shared), tiles_(tiles), span_(span) {}

  /// Lists the pieces of the tiles from `tile` on, cut to rows [skip, skip + take) and numbered
  /// from `skip`. `totals` covers the tiles before, and then these too. Ends with a barrier.
  __device__ void list(u32 tile, u64 skip, u32 take, bucket_totals& totals) const {
    tile_tally start{};
    tile_tally size{};
    if (tile + threadIdx.x < span_.end_tile) {
      const tile_tally* entry = tiles_.starts(tile + threadIdx.x) + span_.bucket;
      start = entry[0];
      size = entry[1] - start;
    }
    const u32 through = warp_running_sum(size.between());
    const u32 copies = warp_sum(size.copies());
    const u32 before = warp_sum(start.between() + start.copies());
    if (lane() == warp_lanes - 1) {
      shared_.warp_rows[warp()] = through;
      shared_.warp_copies[warp()] = copies;
      shared_.warp_before[warp()] = before;
    }
    __syncthreads();
    const auto of_warps = [](const u32* sums, u32 end) {
      return warp_sum(lane() < end ? sums[lane()] : 0);
    };
    const u64 end = totals.rows + of_warps(shared_.warp_rows, warp()) + through;
    const u64 first = end - size.between();
    const u64 from = smaller(larger(first, skip), skip + take);
    const u64 to = larger(from, smaller(end, skip + take));
    shared_.pieces[threadIdx.x] = {static_cast<u32>(from - skip),
                                   static_cast<u16>(start.between() + from - first),
                                   static_cast<u16>(to - from)};
    totals.rows += of_warps(shared_.warp_rows, warps);
    totals.copies += of_warps(shared_.warp_copies, warps);
    totals.before += of_warps(shared_.warp_before, warps);
    __syncthreads();
  }

  /// Which of the listed pieces has `row`.
  [[nodiscard]] __device__ u32 piece_of(u32 row) const {
    return partition_point(1U, Threads, [&](u32 i) { return shared_.pieces[i].row <= row; }) - 1;
  }
  [[nodiscard]] __device__ piece operator[](u32 index) const { return shared_.pieces[index]; }

  /// Calls `visit(row - skip, slot among all the tiles)` for rows [skip, skip + take).
  template <class Visit>
  __device__ bucket_totals for_rows(u64 skip, u32 take, Visit visit) const {
    bucket_totals totals{};
    for (u32 tile = span_.first_tile; tile < span_.end_tile; tile += Threads) {
      list(tile, skip, take, totals);
      visit_listed(tile, visit);
    }
    return totals;
  }

  /// The same rows once more, with no second reading of the table if one listing held them all.
  template <class Visit>
  __device__ void for_rows_again(u64 skip, u32 take, Visit visit) const {
    const bool listed = span_.end_tile - span_.first_tile <= Threads;
    bucket_totals totals{};
    for (u32 tile = span_.first_tile; tile < span_.end_tile; tile += Threads) {
      if (!listed) list(tile, skip, take, totals);
      visit_listed(tile, visit);
    }
  }

 private:
  /// A piece is copied by half a warp, or by more threads if there are few pieces.
  template <class Visit>
  __device__ void visit_listed(u32 tile, Visit visit) const {
    const u32 count = smaller(Threads, span_.end_tile - tile);
    const u32 lanes = larger(warp_lanes / 2, Threads >> bit_width(count - 1));
    const u32 shift = bit_width(lanes - 1);
    for (u32 index = threadIdx.x >> shift; index < count; index += Threads >> shift) {
      const piece mine = shared_.pieces[index];
      const u64 slot = tiles_.first_slot(tile + index) + mine.slot;
#pragma unroll 1
      for (u32 i = threadIdx.x & (lanes - 1); i < mine.size; i += lanes)
        visit(mine.row + i, slot + i);
    }
  }

  storage& shared_;
  const tile_set& tiles_;
  bucket_span span_;
};

}  // namespace kvtool::detail::gpu
