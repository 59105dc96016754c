// A sorted dictionary of a column's frequent keys, small enough for shared memory.
#pragma once

#include "cuda/counters/classifiers.cuh"
#include "cuda/plan/planner.hpp"

namespace kvtool::detail::gpu {

template <class Code>
struct dictionary {
  /// How to search it in a block that also keeps `bytes_per_key` for each key.
  [[nodiscard]] dictionary_bins<Code> bins(const context& ctx, std::size_t bytes_per_key) const {
    // With 32 cells a key, 97 searches in 100 end at the first entry they read.
    const std::size_t room = (ctx.shared_bytes() - 32 - size * (sizeof(Code) + bytes_per_key)) / 4;
    return {codes.data(), size,
            static_cast<u32>(smaller<std::size_t>(32 * std::size_t{size}, room))};
  }

  buffer<Code> codes;
  u32 size = 0;
  /// An estimate of the share of rows whose key it lacks.
  double miss_share = 1;
};

/// Every key in the result occurs in `keys`. Waits for the stream.
template <class Code>
dictionary<Code> find_frequent_keys(context& ctx, key_span<Code> keys, const key_sample& probed,
                                    std::size_t bytes_per_key);

}  // namespace kvtool::detail::gpu
