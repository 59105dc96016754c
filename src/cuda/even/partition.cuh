// Moves rows into leaves: consecutive ranges of keys, each small enough for one block to finish in
// shared memory. One or two scatter passes do it, most significant digit first. Each counts first,
// and the host reads the leaves' sizes, so this serves only large inputs of calls that wait. There
// it is faster than the grouping stage, since its leaves are contiguous and ranked with a bitmap.
#pragma once

#include <optional>

#include "cuda/counters/scatter.cuh"

namespace kvtool::detail::gpu {

/// Leaf i is the rows [offsets[i], offsets[i + 1]).
template <class Code>
struct leaf_list {
  [[nodiscard]] __device__ u64 rows(u64 leaf) const { return offsets[leaf + 1] - offsets[leaf]; }

  /// Whether the leaf's range is a single key. Such a leaf may have any size, and is never read.
  [[nodiscard]] __device__ bool one_key(u64 leaf) const {
    if (floors == nullptr) return false;
    return leaf + 1 == size ? floors[leaf] == static_cast<Code>(~Code{0})
                            : floors[leaf + 1] - floors[leaf] == 1;
  }

  [[nodiscard]] __device__ bool oversized(u64 leaf) const {
    return rows(leaf) > capacity && !one_key(leaf);
  }

  const u64* offsets;
  /// The least code of each leaf, if they came from splitters.
  const Code* floors;
  u32 size;
  u32 capacity;
};

struct oversize_survey {
  /// Rows in oversized leaves, and in the largest of them.
  u64 rows;
  u64 largest;
};

template <class Code, class Value = no_value>
struct partitioned {
  [[nodiscard]] leaf_list<Code> leaves() const {
    return {offsets.data(), floors.data(), static_cast<u32>(offsets.size() - 1), capacity};
  }

  buffer<Code> codes;
  buffer<Value> values;
  /// At least as many elements as there are rows, free for other use.
  buffer<Code> spare;
  buffer<u64> offsets;
  buffer<Code> floors;
  std::size_t rows = 0;
  u32 capacity = 0;
  oversize_survey oversized{};
};

template <class Code, class Value = no_value>
struct partition_input {
  key_span<Code> keys;
  const Value* values = nullptr;
};

/// Leaves of equal width. If more than `tolerated` rows turn out to lie in oversized leaves, it
/// gives up and leaves the input as it was.
template <class Code, class Value>
std::optional<partitioned<Code, Value>> partition_evenly(context& ctx,
                                                         partition_input<Code, Value> input,
                                                         equal_parts<u64> leaves, u64 tolerated);

/// Leaves between quantiles of a sample, which suit any distribution. A key that would fill a leaf
/// gets one to itself.
template <class Code>
partitioned<Code> partition_by_splitters(context& ctx, partition_input<Code> input);

}  // namespace kvtool::detail::gpu
