// The histogram of one leaf, left in shared memory.
#pragma once

#include "cuda/leaf_tile.cuh"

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
    tile_.load(source);
    if (tile_.high - tile_.low < tile_type::slots * codes_per_word) {
      count_with_bitmap(announce);
      return;
    }
    u32 places[items];
    const auto placed = tile_.place(places);
    if (placed == tile_type::placement::distinct) {
      rows_ = tile_.size;
      announce(rows_);
    }
    if (placed == tile_type::placement::too_uneven) {
      tile_.merge_sort();
    } else {
      tile_.store_at(places);
    }
    if (placed != tile_type::placement::distinct) collapse_runs(announce);
  }

  [[nodiscard]] __device__ u32 rows() const { return rows_; }
  [[nodiscard]] __device__ Code key(u32 row) const { return tile_.keys()[row]; }
  [[nodiscard]] __device__ u32 count(u32 row) const {
    const u32* table = tile_.table();
    if (table_holds_ == content::nothing) return 1;
    if (table_holds_ == content::repeats) return 1 + table[row];
    return (row + 1 < rows_ ? table[row + 1] : tile_.size) - table[row];
  }

 private:
  enum class content : u8 { nothing, repeats, run_starts };

  /// With one bit per code, a key's row is the number of set bits before its own.
  template <class Announce>
  __device__ void count_with_bitmap(Announce announce) {
    u32* table = tile_.table();
    u32 offsets[items];
    u32 repeated = 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      offsets[i] = static_cast<u32>(tile_.codes[i] - tile_.low);
      const u32 bit = 1U << offsets[i] % codes_per_word;
      if (tile_.holds(i) && (atomicOr(&table[offsets[i] / codes_per_word], bit) & bit) != 0) {
        repeated |= 1U << i;
      }
    }
    __syncthreads();
    rows_ = tile_.scan_table([](u32 bits) { return static_cast<u32>(__popc(bits)); },
                             [](u32 bits, u32 before) { return before << 16 | bits; });
    announce(rows_);
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (!tile_.holds(i)) continue;
      const u32 word = table[offsets[i] / codes_per_word];
      const u32 row = (word >> 16) + __popc(word & ((1U << offsets[i] % codes_per_word) - 1));
      if ((repeated >> i & 1U) == 0) tile_.keys()[row] = tile_.low + offsets[i];
      offsets[i] = row;
    }
    if (rows_ == tile_.size) return;

    table_holds_ = content::repeats;
    __syncthreads();
    tile_.clear_table();
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if ((repeated >> i & 1U) != 0) atomicAdd(&table[offsets[i]], 1);
    }
  }

  /// Keeps the first of each run of the sorted keys in shared memory.
  template <class Announce>
  __device__ void collapse_runs(Announce announce) {
    Code* keys = tile_.keys();
    const u32 first = threadIdx.x * items;
    Code mine[items];
    u32 starts = 0;
    Code previous = first != 0 && first < tile_.size ? keys[first - 1] : 0;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if (first + i >= tile_.size) continue;
      mine[i] = keys[first + i];
      if (mine[i] != previous || first + i == 0) starts |= 1U << i;
      previous = mine[i];
    }
    // The scan's barrier also parts the reads above from the writes below.
    const prefix<u32> runs = block_prefix_sum<Threads, u32>(__popc(starts));
    rows_ = runs.total;
    announce(rows_);
    table_holds_ = content::run_starts;
    u32 row = runs.before;
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      if ((starts >> i & 1U) == 0) continue;
      keys[row] = mine[i];
      tile_.table()[row++] = first + i;
    }
  }

  tile_type tile_;
  u32 rows_ = 0;
  content table_holds_ = content::nothing;
};

}  // namespace kvtool::detail::gpu
