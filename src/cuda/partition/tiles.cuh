// Tiles, which is what a partition pass leaves behind, and how a block gathers a bucket from them.
//
// A pass moves no row out of its tile. It orders the tile by bucket, and notes in a table where
// each bucket's piece starts. So it needs no count beforehand, and reads and writes each row once.
// Buckets of one key lie at the tile's end, the first last, and their codes are not written.
#pragma once

#include "cuda/block/items.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

/// Rows of a tile in buckets of one key in the high half, and in the others in the low half. One
/// sum serves both.
struct tile_tally {
  [[nodiscard]] __device__ u32 kept() const { return word & 0xFFFFU; }
  [[nodiscard]] __device__ u32 copies() const { return word >> 16; }

  u32 word;
};

/// Consecutive buckets of consecutive tiles. One that has one key comes alone.
struct bucket_span {
  u32 first_tile;
  u32 end_tile;
  u16 first_bucket;
  u16 end_bucket;
};

struct tile_piece {
  u32 slot;
  u32 rows;
};

struct tile_set {
  /// The tile's rows before a bucket, which may be one past the last.
  [[nodiscard]] __device__ tile_tally& before(u32 tile, u32 bucket) const {
    return table[u64{tile} * tile_step + u64{bucket} * bucket_step];
  }
  [[nodiscard]] __device__ u64 first_slot(u32 tile) const { return u64{tile} * tile_slots; }

  /// It is empty for a tile past the span's end.
  [[nodiscard]] __device__ tile_piece piece(const bucket_span& span, u32 tile) const {
    if (tile >= span.end_tile) return {};
    const tile_tally start = before(tile, span.first_bucket);
    const tile_tally end = before(tile, span.end_bucket);
    const tile_tally size{end.word - start.word};
    return {size.copies() != 0 ? tile_slots - end.copies() : start.kept(),
            size.kept() + size.copies()};
  }

  std::byte* codes;
  std::byte* payload;
  tile_tally* table;
  u32 tile_step;
  u32 bucket_step;
  u32 tile_slots;
};

/// Finds the slots of a span's rows, which are numbered in the order of their tiles. It lists the
/// pieces of as many tiles at a time as the block has threads. The whole block makes every call.
template <u32 Threads>
class piece_list {
  static constexpr u32 warps = Threads / warp_lanes;
  static constexpr u32 slots = Threads * tile_items;

 public:
  struct alignas(16) storage {
    /// For 32 rows: a bit for each that starts a piece, and the last piece that starts before them.
    uint2 starts[slots / warp_lanes];
    /// What turns the number of a piece's row into its slot.
    u32 shifts[Threads];
    u32 warp_rows[warps];
    u32 warp_pieces[warps];
    /// The rows that `for_listings` last gave, if one listing held them all, and otherwise zero.
    u32 listed_rows;
  };

  /// The rows [first, first + size), whose pieces are listed.
  struct listing {
    [[nodiscard]] __device__ bool has(u32 item) const {
      return first_row_of_thread() - first + item_offset<Threads>(item) < size;
    }
    /// An item's slot, counted from `first_slot`. It means nothing if its row is not listed.
    [[nodiscard]] __device__ u32 offset_of(u32 item) const {
      return offset_in(
                 (shared.starts + warp() * batch_items)[item_offset<Threads>(item) / warp_lanes],
                 first_row_of_thread()) +
             item_offset<Threads>(item);
    }
    /// Calls `visit(row, slot)` for each row.
    template <class Visit>
    __device__ void for_rows(Visit visit) const {
#pragma unroll 1
      for (u32 item = first / Threads / batch_items * batch_items;
           has_item<Threads>(item, first + size); item += batch_items) {
        u32 offsets[batch_items];
#pragma unroll
        for (u32 i = 0; i < batch_items; ++i) offsets[i] = offset_of(item + i);
#pragma unroll
        for (u32 i = 0; i < batch_items; ++i) {
          if (has(item + i)) visit(row_of_item<Threads>(item + i), first_slot + offsets[i]);
        }
      }
    }

    /// Asks for the rows' elements of `width` bytes, if there are any, to be brought into L2.
    __device__ void prefetch(const std::byte* column, u32 width) const {
      // A thread takes one row in eight, which misses only the ends of some pieces.
      for (u32 row = first + 8 * threadIdx.x; row < first + size && width != 0; row += 8 * Threads)
        prefetch_line(column +
                      (first_slot + offset_in(shared.starts[row / warp_lanes], row)) * width);
    }
    [[nodiscard]] __device__ u32 offset_in(uint2 word, u32 row) const {
      return shared.shifts[(word.y + __popc(word.x << (~row % warp_lanes))) % Threads] + row;
    }

    const storage& shared;
    u64 first_slot;
    u32 first;
    u32 size;
  };

  __device__ piece_list(storage& shared, const tile_set& tiles, bucket_span span)
      : shared_(shared), tiles_(tiles), span_(span) {}

  /// Calls `use(listing)` for up to `take` rows after the first `skip`, numbered from zero. If it
  /// is `again` asked for the same rows, after a barrier, it may have their listing still.
  template <class Use>
  __device__ void for_listings(u32 skip, u32 take, bool again, Use use) const {
    const u32 kept = again ? shared_.listed_rows : 0;
    u32 tile = span_.first_tile;
    u32 first = 0;
    do {
      u32 size = kept;
      if (kept == 0) {
        const u32 rows = list(tile, skip, first, take - first);
        size = smaller(rows - smaller(rows, skip), take - first);
        skip -= smaller(rows, skip);
        if (threadIdx.x == 0) shared_.listed_rows = tile == span_.first_tile ? size : 0;
      }
      use(listing{shared_, tiles_.first_slot(tile), first, size});
      first += size;
      tile += Threads;
    } while (first != take && tile < span_.end_tile);
  }

  /// Calls `use(listing)` for all the rows, however many. Each listing's are numbered from zero.
  template <class Use>
  __device__ void for_all_listings(Use use) const {
    for (u32 tile = span_.first_tile; tile < span_.end_tile; tile += Threads) {
      for (u32 skip = 0, rows = 1; skip < rows; skip += slots) {
        rows = list(tile, skip, 0, slots);
        use(listing{shared_, tiles_.first_slot(tile), 0, smaller(rows - skip, slots)});
      }
    }
  }

 private:
  /// Lists up to `take` rows of the tiles from `tile` on, after the first `skip`, and numbers them
  /// from `first`. Returns all the rows of those tiles. Starts and ends with a barrier.
  [[nodiscard]] __device__ u32 list(u32 tile, u32 skip, u32 first, u32 take) const {
    const tile_piece own = tiles_.piece(span_, tile + threadIdx.x);
    __syncthreads();
    if (threadIdx.x < slots / warp_lanes) shared_.starts[threadIdx.x].x = 0;
    const u32 through = warp_running_sum(own.rows);
    const u32 pieces = __ballot_sync(all_lanes, own.rows != 0);
    if (lane() == warp_lanes - 1) {
      shared_.warp_rows[warp()] = through;
      shared_.warp_pieces[warp()] = __popc(pieces);
    }
    __syncthreads();
    const auto of_warps = [](const u32* sums, u32 end) {
      return warp_sum(lane() < end ? sums[lane()] : 0);
    };
    const u32 index = of_warps(shared_.warp_pieces, warp()) + __popc(pieces & lanes_below());
    const u32 end = of_warps(shared_.warp_rows, warp()) + through;
    const u32 rows = of_warps(shared_.warp_rows, warps);
    const u32 start = end - own.rows;
    const u32 from = first + smaller(larger(start, skip) - skip, take);
    const u32 to = first + smaller(larger(end, skip) - skip, take);
    if (from != to) {
      shared_.shifts[index] = threadIdx.x * tiles_.tile_slots + own.slot - (first + start - skip);
      atomicOr(&shared_.starts[from / warp_lanes].x, 1U << from % warp_lanes);
      if (from == first) shared_.starts[from / warp_lanes].y = index - 1;
#pragma unroll 1
      for (u32 word = from / warp_lanes + 1; word <= smaller(to, slots - 1) / warp_lanes; ++word)
        shared_.starts[word].y = index;
    }
    __syncthreads();
    return rows;
  }

  storage& shared_;
  const tile_set& tiles_;
  bucket_span span_;
};

}  // namespace kvtool::detail::gpu
