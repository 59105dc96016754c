// What the kernels of one grouping share. The host fixes every size from the number of rows alone.
// The splitters, and so all that depends on the keys, are chosen on the device.
#pragma once

#include "cuda/block/look_back.cuh"
#include "cuda/partition/tiles.cuh"
#include "cuda/runtime/outcome.cuh"

namespace kvtool::detail::gpu {

/// Counts or row numbers of 4 or 8 bytes. Without memory, nothing is written.
struct index_column {
  [[nodiscard]] __host__ __device__ bool wanted() const { return bytes != nullptr; }
  __device__ u64 operator[](u64 row) const {
    return width == sizeof(u32) ? load<u32>(bytes, row) : load<u64>(bytes, row);
  }
  __device__ void put(u64 row, u64 number) const {
    if (width == sizeof(u32)) {
      store(bytes, row, static_cast<u32>(number));
    } else {
      store(bytes, row, number);
    }
  }

  std::byte* bytes = nullptr;
  u32 width = sizeof(u64);
};

/// Calls `work` with a zero of the unsigned type of 4 or 8 bytes.
template <class Work>
__device__ void with_width(u32 width, Work work) {
  if (width == sizeof(u32)) {
    work(u32{});
  } else {
    work(u64{});
  }
}

/// One or two lists of keys. The second's rows are numbered from the first's greatest size on.
template <class Code>
struct key_lists {
  const Code* keys[2];
  row_count rows[2];
  key_codec<Code> codec;
  /// Null: each row carries its number.
  const std::byte* payload;
};

/// A leaf is a bucket of the last pass, and then the copies of its splitter.
struct alignas(16) leaf_place {
  /// The rows before the bucket of the first pass that it is part of.
  u64 before;
  /// Copies of its splitter that the first of two passes has counted.
  u64 earlier_copies;
  bucket_span span;
};

/// A tile of the second pass: some rows of one bucket of the first.
struct alignas(16) tile_place {
  bucket_span span;
  u32 skip;
  u32 rows;
  u32 first_leaf;
  u32 leaves;
};

/// How many of the blocks that were launched have work.
struct planned_size {
  u32 leaves;
  u32 second_tiles;
};

/// Where a row went in a tile: its slot, or this flag and the bucket whose splitter it copies.
inline constexpr u32 copy_mark = 0x8000;

template <class Code>
struct partition_layout {
  [[nodiscard]] __host__ __device__ bool two_passes() const { return second.table != nullptr; }
  [[nodiscard]] __device__ const tile_set& last() const { return two_passes() ? second : first; }

  tile_set first;
  tile_set second;
  /// The first pass's tiles: those of the first list, and all.
  u32 first_list_tiles;
  u32 first_tiles;
  u32 buckets;
  /// Sampled rows for each splitter of a second pass.
  u32 oversampling;
  /// What a second pass aims at, and the most that a leaf sorts at once.
  u32 mean_leaf_rows;
  u32 most_leaf_rows;
  /// 0, 4 or 8.
  u32 payload_width;

  // With one pass the buckets are the leaves, and each of these pairs is one array.
  Code* bucket_splitters;
  Code* leaf_splitters;
  /// With a payload: where that of each splitter's next copy goes.
  u64* bucket_cursors;
  u64* leaf_cursors;

  leaf_place* leaves;
  tile_place* second_tiles;
  planned_size* size;
  tile_chain chain;

  // For the inverse, which retraces each row's way. A splitter's copies lead to entry
  // `splitter_entries` + its leaf of `groups`, and other rows to the entry of their last slot.
  u16* first_marks;
  u32* last_leaves;
  index_column second_entries;
  index_column groups;
  u64 splitter_entries;
};

}  // namespace kvtool::detail::gpu
