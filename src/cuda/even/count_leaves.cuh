// The last stage of a partitioned histogram.
#pragma once

#include "cuda/even/partition.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Returns the result's rows, and waits for the stream. Leaves `are_alike` if nearly all keys
/// differ.
template <class Code>
std::size_t count_leaves(context& ctx, const partitioned<Code>& input, bool are_alike,
                         count_table& out);

}  // namespace kvtool::detail::gpu
