// Moves rows into leaves of equal width, each small enough for one block to finish in shared
// memory. One or two scatter passes do it, most significant digit first. For keys that are spread
// evenly this needs no search, which makes it cheaper than the grouping stage.
#pragma once

#include <optional>

#include "cuda/counters/scatter.cuh"

namespace kvtool::detail::gpu {

/// Leaf i is the rows [offsets[i], offsets[i + 1]).
template <class Code, class Value = no_value>
struct partitioned {
  [[nodiscard]] u32 leaves() const { return static_cast<u32>(offsets.size() - 1); }

  buffer<Code> codes;
  buffer<Value> values;
  /// At least as many elements as there are rows, free for other use.
  buffer<Code> spare;
  buffer<u64> offsets;
};

/// Gives up if a leaf would have too many rows. Waits for the stream.
template <class Code, class Value>
std::optional<partitioned<Code, Value>> partition_evenly(context& ctx, key_span<Code> keys,
                                                         const Value* values,
                                                         equal_parts<u64> leaves);

}  // namespace kvtool::detail::gpu
