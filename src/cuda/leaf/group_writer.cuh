// Where the leaves write their groups.
#pragma once

#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct group_writer {
  /// `position` is where the group starts among the rows in key order.
  __device__ void put(u64 group, Code code, u64 count, u64 position) const {
    if (offsets != nullptr) offsets[group] = position;
    if (group >= capacity) return;
    if (keys != nullptr) keys[group] = codec.decode(code);
    if (counts.wanted()) counts.put(group, count);
  }

  Code* keys;
  key_codec<Code> codec;
  index_column counts;
  /// The rows of `keys` and `counts`.
  u64 capacity;
  u64* offsets;
  /// The payloads in key order.
  std::byte* sorted;
};

/// What a leaf's block knows of it once it has read the table.
template <class Code>
struct leaf_extent {
  /// Its rows' codes are at least `low`, and below `splitter`.
  Code low;
  Code splitter;
  u64 position;
  u64 rows;
};

}  // namespace kvtool::detail::gpu
