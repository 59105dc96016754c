// What the kernels of one grouping share. The host fixes every size from the number of rows alone,
// and all that depends on the keys is chosen on the device.
//
// A pass cuts segments into buckets. The first has one segment, which is the input, and the buckets
// of each pass are the segments of the next. The last pass makes small buckets, and neighbours are
// joined into leaves by their exact sizes. A bucket of one frequent key is cut no further.
#pragma once

#include "cuda/partition/tiles.cuh"
#include "cuda/plan/pass_shape.hpp"
#include "cuda/ranks/in_place_plan.cuh"

namespace kvtool::detail::gpu {

/// One or two lists of keys. The second's rows are numbered from the first's greatest size on.
template <class Code>
struct key_lists {
  const Code* keys[2];
  row_count rows[2];
  key_codec<Code> codec;
  /// Null: each row carries its number.
  const std::byte* payloads[2];
};

/// Consecutive buckets of one segment. Several blocks share a leaf that is too large for one.
struct alignas(16) leaf_place {
  bucket_span span;
  u32 segment;
  u16 part;
  u16 parts;
  u8 pass;
  /// Whether it is one bucket, of the copies of its splitter.
  bool one_key;
  /// In the first part of such a leaf: the rows that the parts have placed, or the parts folded.
  u64 progress;
};

/// How a segment is cut.
struct alignas(16) segment_plan {
  /// Its tiles and its buckets. It has none of either if it is empty or has one key.
  bucket_span span;
  /// The lists never share a tile, and the second's start here.
  u32 second_tile;
  /// Whether a bucket is one of `cells`, or else lies between two splitters.
  bool even;
  equal_parts<u64> cells;
  /// If it has one key, where an earlier pass left its rows.
  leaf_place finished;
};

/// The rows of a bucket that a tile of the next pass takes.
struct alignas(16) tile_place {
  bucket_span span;
  u32 skip;
  u32 rows;
  u32 segment;
  bool second_list;
};

/// Where a row went in a tile: its slot, or this flag and its bucket if that has one key.
inline constexpr u32 copy_mark = 0x8000;

struct pass_layout {
  [[nodiscard]] __device__ u64 first_bucket(u32 segment) const {
    return u64{segment} * shape.buckets;
  }
  /// Where each of a segment's buckets starts among the rows in key order, and then its end.
  [[nodiscard]] __device__ u64* bounds_of(u32 segment) const {
    return bounds + first_bucket(segment) + segment;
  }

  pass_shape shape;
  tile_set tiles;
  segment_plan* segments;
  u64* bounds;
  // For each bucket of an uneven segment: its greatest code, and whether it has no other.
  u64* splitters;
  bool* has_one_key;
  // The first pass has neither.
  tile_place* places;
  tile_chain tile_numbers;
  /// For the pass, and for its replay.
  u64* tickets;

  // For the inverse, which retraces each row's way: each row's mark, the slots that hold codes in
  // each tile, and the group of each such slot and of each bucket of one key.
  u16* marks;
  u32* kept_slots;
  index_column slot_groups;
  u64* bucket_groups;
};

struct partition_layout {
  /// Whether the job has been done in place, so that the partition's kernels do nothing.
  [[nodiscard]] __device__ bool is_needless() const {
    return in_place.state != nullptr && in_place.state->is_open != 0;
  }
  /// Queries carry nothing.
  [[nodiscard]] __device__ u32 payload_width_of(bool second_list) const {
    return matches && second_list ? 0 : payload_width;
  }
  [[nodiscard]] __device__ u32 tiles_of(u32 pass) const {
    return pass == 0 ? passes[0].shape.tiles
                     : static_cast<u32>(passes[pass].tile_numbers.outcome()->rows);
  }

  pass_layout passes[most_passes];
  u32 last_pass;
  leaf_shape leaf;
  /// The first pass's tiles that belong to the first list.
  u32 first_list_tiles;
  /// 0, 4 or 8.
  u32 payload_width;
  /// Whether slots get their matches in the first list, and not their groups.
  bool matches;
  u32 seed;

  leaf_place* leaves;
  /// Its rows are the number of leaves.
  tile_chain leaf_numbers;
  tile_chain group_numbers;
  in_place_plan in_place;
  /// All that must start as zero, which the first kernel clears.
  u64* zeroed;
  u64 zeroed_words;
};

/// The rows of the input that a tile of the first pass takes.
struct input_tile {
  __device__ input_tile(const row_count (&lists)[2], const partition_layout& layout, u32 tile)
      : second_list(tile >= layout.first_list_tiles) {
    const u32 tile_rows = layout.passes[0].shape.tile_rows;
    first = u64{second_list ? tile - layout.first_list_tiles : tile} * tile_rows;
    const u64 rows = second_list ? lists[1]() : lists[0]();
    size = static_cast<u32>(smaller<u64>(larger(rows, first) - first, tile_rows));
  }

  bool second_list;
  u64 first;
  u32 size;
};

}  // namespace kvtool::detail::gpu
