// Where the leaves write their groups.
#pragma once

#include "cuda/partition/layout.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct group_writer {
  /// `position` is where the group starts among the rows in key order.
  __device__ void put(u64 group, Code code, u64 count, u64 position) const {
    if (offsets != nullptr) offsets[group] = position;
    if (group >= capacity) return;
    if (sizeof(Code) == sizeof(u64) && keys.lower_halves != nullptr) {
      store(keys.bytes, group, static_cast<u32>((code ^ keys.flip) >> 32));
      keys.lower_halves[group] = static_cast<u32>(code ^ keys.flip);
    } else if (keys.bytes != nullptr) {
      store(keys.bytes, group, codec.decode(code));
    }
    if (counts.wanted()) counts.put(group, count);
  }

  key_target keys;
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
