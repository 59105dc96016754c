// Splitters in shared memory, searched by several codes at once and without branches.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// `Size` is a power of two. A tree of some depth has 2^depth buckets, and every code that it is
/// asked about is at most the last bucket's splitter.
template <class Code, u32 Size>
struct search_tree {
  /// Sets the greatest code of `bucket`.
  __device__ void set(u32 bucket, u32 depth, Code splitter) {
    const u32 place = (1U << depth) + bucket + 1;
    nodes[place >> __ffs(static_cast<int>(place))] = splitter;
  }

  /// The first bucket whose splitter is not below each of `N` codes.
  template <u32 N>
  __device__ void find(const Code* codes, u32 depth, u32* buckets) const {
    // Nodes are followed by their offsets in bytes, which saves an instruction a level.
    constexpr u32 step = sizeof(Code);
    const auto* bytes = reinterpret_cast<const std::byte*>(nodes);
#pragma unroll
    for (u32 i = 0; i < N; ++i) buckets[i] = step;
#pragma unroll 1
    for (u32 level = 0; level < depth; ++level) {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        const bool above = *reinterpret_cast<const Code*>(bytes + buckets[i]) < codes[i];
        buckets[i] += buckets[i];
        if (above) buckets[i] += step;
      }
    }
#pragma unroll
    for (u32 i = 0; i < N; ++i) buckets[i] = buckets[i] / step - (1U << depth);
  }

  /// Level by level, so that the upper ones cause no bank conflicts. Node n has the children 2n and
  /// 2n + 1. Node 0 is not read.
  Code nodes[Size];
};

}  // namespace kvtool::detail::gpu
