// The histogram of one leaf, left in shared memory.
#pragma once

#include "cuda/even/leaf_tile.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
class leaf_tally {
  using tile_type = leaf_tile<Code, Threads>;
  static constexpr u32 items = tile_type::items;

 public:
  /// Counts 1 to `slots` keys. `announce(rows)` is called as soon as the number of distinct keys is
  /// known. The results may be read after the caller's next barrier.
  template <class Announce>
  __device__ leaf_tally(key_span<Code> source, bool from_splitters, Announce announce) {
    tile_type tile;
    tile.load(source);
    tile.mark_cells();
    size_ = tile.size;
    rows_ = size_ - tile.late_rows;
    const bool mostly_late = rows_ <= size_ / 4;
    const bool room_for_repeats = rows_ * sizeof(Code) <= tile_type::slots * sizeof(u32);

    const bool by_cells = mostly_late || (tile.exact() && room_for_repeats);
    if (by_cells) {
      if (tile.exact()) announce(rows_);
      if (count_repeats(tile)) {
        if (!tile.exact()) announce(rows_);
        return;
      }
    }
    auto found = tile_type::order::unsorted;
    // Where the whole column was uneven, many late keys mean crowds rather than repeats.
    if (by_cells || (from_splitters && tile.late_rows > size_ / 4)) {
      tile.for_rows([&](u32 i) { tile_type::keys()[tile_type::row_of(i)] = tile.codes[i]; });
      __syncthreads();
    } else {
      found = tile.template place<false>();
    }
    if (found == tile_type::order::unsorted) tile_type::merge_sort(size_);
    if (found == tile_type::order::distinct) {
      rows_ = size_;
      announce(rows_);
    } else {
      collapse_runs(announce);
    }
  }

  [[nodiscard]] __device__ u32 rows() const { return rows_; }

  /// The block calls `visit(row, code, count)` for each row.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
    const auto visit_all = [&](auto count_of) {
#pragma unroll 4
      for (u32 row = threadIdx.x; row < rows_; row += Threads)
        visit(row, tile_type::keys()[row], count_of(row));
    };
    const u32* starts = tile_type::table();
    if (rows_ == size_) {
      visit_all([](u32) { return 1U; });
    } else if (has_runs_) {
      visit_all([&](u32 row) { return (row + 1 < rows_ ? starts[row + 1] : size_) - starts[row]; });
    } else {
      visit_all([](u32 row) { return 1 + repeats()[row]; });
    }
  }

 private:
  /// In the upper half of the keys' room.
  __device__ static u32* repeats() {
    return reinterpret_cast<u32*>(dynamic_shared()) + tile_type::slots;
  }

  /// Gives each cell a row, and takes late keys for repeats of the cell's first. Returns false if
  /// one of them is not.
  __device__ bool count_repeats(const tile_type& tile) const {
    if (rows_ != size_) {
      for (u32 row = threadIdx.x; row < rows_; row += Threads) repeats()[row] = 0;
    }
    tile.scan_table([](u32, u32) {});
    __syncthreads();
    const auto row_of_item = [&](u32 i) { return tile.cell_place(i); };
    tile.for_items(row_of_item, [&](u32 i, u32 row) {
      if (tile.is_late(i)) atomicAdd(&repeats()[row], 1);
      if (!tile.is_late(i) && tile.holds(i)) tile_type::keys()[row] = tile.codes[i];
    });
    if (tile.exact()) return true;
    __syncthreads();
    bool stranger = false;
    tile.for_items(row_of_item,
                   [&](u32 i, u32 row) { stranger |= tile_type::keys()[row] != tile.codes[i]; });
    return __syncthreads_or(stranger) == 0;
  }

  /// Keeps the first of each run of the sorted keys in shared memory.
  template <class Announce>
  __device__ void collapse_runs(Announce announce) {
    Code* keys = tile_type::keys();
    const u32 first = threadIdx.x * items;
    Code mine[items];
    u32 starts = 0;
    if (first < size_) {
#pragma unroll
      for (u32 i = 0; i < items; ++i) mine[i] = keys[first + i];
      starts = first == 0 || keys[first - 1] != mine[0] ? 1 : 0;
#pragma unroll
      for (u32 i = 1; i < items; ++i) starts |= mine[i] != mine[i - 1] ? 1U << i : 0;
      starts &= (1U << smaller(size_ - first, items)) - 1;
    }
    // The scan's barrier also parts the reads above from the writes below.
    const prefix<u32> runs = block_prefix_sum<Threads, u32>(__popc(starts));
    rows_ = runs.total;
    announce(rows_);
    has_runs_ = true;
    if (starts == 0) return;
    u32 row = runs.before;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if ((starts >> i & 1U) == 0) continue;
      keys[row] = mine[i];
      tile_type::table()[row++] = first + i;
    }
  }

  u32 size_;
  u32 rows_;
  bool has_runs_ = false;
};

}  // namespace kvtool::detail::gpu
