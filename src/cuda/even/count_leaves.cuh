// The last stage of a partitioned histogram. Each call returns its rows and waits for the stream.
#pragma once

#include "cuda/even/partition.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Writes each leaf's rows straight to the result. A slow leaf holds up all later ones, so this is
/// for leaves that are alike. None may be oversized.
template <class Code>
std::size_t count_leaves_in_order(context& ctx, const partitioned<Code>& input, count_table& out);

/// Leaves each leaf's rows in its own place, then gathers them: one more move of the result, but
/// no leaf waits for another. Oversized leaves must be sorted.
template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out);

/// Sorts the oversized leaves where they are. They hold at most half of the rows.
template <class Code>
void sort_oversized_leaves(context& ctx, const partitioned<Code>& input);

}  // namespace kvtool::detail::gpu
