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
  __device__ leaf_tally(key_span<Code> source, Announce announce) {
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
    if (by_cells) {
      tile.for_rows([&](u32 i) { tile_type::keys()[tile_type::row_of(i)] = tile.codes[i]; });
      __syncthreads();
    } else {
      found = tile.place();
    }
    if (found == tile_type::order::unsorted) sort_shared<Code, items + 1>(size_);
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

  /// Where cells are wider than a code there are at most this many rows, and a cell may have a
  /// second key.
  static constexpr u32 most_shared_cells = tile_type::slots / 4;
  __device__ static Code* second_keys() { return tile_type::keys() + most_shared_cells; }
  __device__ static u32* second_counts() { return repeats() + 2 * most_shared_cells; }

  /// Gives each cell a row, and counts the late keys as repeats of its first or of one other.
  /// Returns false if a cell has three keys.
  __device__ bool count_repeats(const tile_type& tile) {
    for (u32 row = threadIdx.x; row < rows_ && rows_ != size_; row += Threads) {
      repeats()[row] = 0;
      if (!tile.exact()) second_counts()[row] = 0;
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
    u32 strangers = 0;
    tile.for_items(row_of_item, [&](u32 i, u32 row) {
      if (tile_type::keys()[row] == tile.codes[i] || !tile.holds(i)) return;
      strangers |= 1U << i;
      if (atomicAdd(&second_counts()[row], 1) == 0) second_keys()[row] = tile.codes[i];
    });
    if (__syncthreads_or(strangers != 0) == 0) return true;
    bool third = false;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if ((strangers >> i & 1U) != 0) third |= second_keys()[row_of_item(i)] != tile.codes[i];
    }
    if (__syncthreads_or(third) != 0) return false;
    insert_second_keys();
    return true;
  }

  __device__ void insert_second_keys() {
    constexpr u32 each = (most_shared_cells + Threads - 1) / Threads;
    Code firsts[each];
    Code seconds[each];
    u32 late[each];
    u32 second_rows[each] = {};
    u32 own_rows = 0;
#pragma unroll
    for (u32 i = 0; i < each; ++i) {
      const u32 row = threadIdx.x * each + i;
      if (row >= rows_) break;
      firsts[i] = tile_type::keys()[row];
      seconds[i] = second_keys()[row];
      late[i] = repeats()[row];
      second_rows[i] = second_counts()[row];
      own_rows += second_rows[i] != 0 ? 2 : 1;
    }
    // The scan's barrier also parts the reads above from the writes below.
    const prefix<u32> places = block_prefix_sum<Threads>(own_rows);
    u32 next = places.before;
#pragma unroll
    for (u32 i = 0; i < each; ++i) {
      if (threadIdx.x * each + i >= rows_) break;
      const u32 moved = second_rows[i] != 0 && seconds[i] < firsts[i] ? 1 : 0;
      tile_type::keys()[next + moved] = firsts[i];
      repeats()[next + moved] = late[i] - second_rows[i];
      ++next;
      if (second_rows[i] == 0) continue;
      tile_type::keys()[next - moved] = seconds[i];
      repeats()[next - moved] = second_rows[i] - 1;
      ++next;
    }
    rows_ = places.total;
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
