// The difference along the merge path, for sides that are sorted or better ordered apart.
#pragma once

#include "cuda/ops/operations.cuh"

namespace kvtool::detail::gpu {

/// Values have one column. Waits for the stream, and returns the result's
/// rows. An overflow is reported in the outcome.
std::size_t diff_by_merging(context& ctx, table_view a, table_view b, const diff_options& options,
                            dtype result_type, result_table out, outcome& result);

}  // namespace kvtool::detail::gpu
