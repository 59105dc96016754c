// The last stage of a partitioned histogram. Each call returns its rows and waits for the stream.
#pragma once

#include "cuda/even/partition.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Writes each leaf's rows straight to the result. A slow leaf holds up all later ones, so this is
/// for leaves that are alike.
template <class Code>
std::size_t count_leaves_in_order(context& ctx, const partitioned<Code>& input, count_table& out);

/// Leaves each leaf's rows in its own place, then gathers them: one more move of the result, but
/// no leaf waits for another.
template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out);

}  // namespace kvtool::detail::gpu
