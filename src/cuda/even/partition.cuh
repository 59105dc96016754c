// Moves evenly spread keys into leaves of equal width, each small enough for one block to finish in
// shared memory. One or two scatter passes do it, most significant digit first. Each counts first,
// and the host reads the leaves' sizes, so this serves only large inputs of calls that wait. There
// it is faster than the grouping stage, since its leaves are contiguous and stay in registers.
#pragma once

#include <optional>

#include "cuda/counters/scatter.cuh"

namespace kvtool::detail::gpu {

/// Leaf i is the rows [offsets[i], offsets[i + 1]).
struct leaf_list {
  [[nodiscard]] __device__ u64 rows(u64 leaf) const { return offsets[leaf + 1] - offsets[leaf]; }

  [[nodiscard]] __device__ bool oversized(u64 leaf) const { return rows(leaf) > capacity; }

  const u64* offsets;
  u32 size;
  u32 capacity;
};

struct oversize_survey {
  /// Rows in oversized leaves, and in the largest of them.
  u64 rows;
  u64 largest;
};

template <class Code>
struct partitioned {
  [[nodiscard]] leaf_list leaves() const {
    return {offsets.data(), static_cast<u32>(offsets.size() - 1), capacity};
  }

  buffer<Code> codes;
  /// At least as many elements as there are rows, free for other use.
  buffer<Code> spare;
  buffer<u64> offsets;
  std::size_t rows = 0;
  u32 capacity = 0;
  oversize_survey oversized{};
};

/// Leaves of equal width. If more than `tolerated` rows turn out to lie in oversized leaves, it
/// gives up and leaves the input as it was.
template <class Code>
std::optional<partitioned<Code>> partition_evenly(context& ctx, key_span<Code> keys,
                                                  equal_parts<u64> leaves, u64 tolerated);

}  // namespace kvtool::detail::gpu
