// Histograms that read their keys once or nearly so, for a call that can wait for a probe.
#pragma once

#include <optional>

#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Whether a probe and its wait cost little beside grouping these keys.
inline bool worth_a_probe(const context& ctx, column_view keys) {
  return ctx.may_wait() && !keys.empty() && keys.size() >= ctx.thresholds().probe_rows;
}

/// Returns the result's rows, or nothing if the keys are better left to the grouping stage. Sorted
/// keys and those of 8 or 16 bits never are. Waits for the stream.
std::optional<std::size_t> probed_histogram(context& ctx, column_view keys, input_order order,
                                            count_table& out);

}  // namespace kvtool::detail::gpu
