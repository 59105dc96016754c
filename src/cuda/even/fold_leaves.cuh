// Reduction of evenly spread keys: partition, then sort and fold each leaf in shared memory, so
// that the sorted rows are never written.
#pragma once

#include <kvtool/reduce_op.hpp>

#include <optional>

#include "columns/elements.hpp"
#include "cuda/plan/planner.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// Returns the rows of the result. Gives up, having written nothing, if the keys are too uneven or
/// a result overflows. `codes` are the keys, widened, and values have 4 or 8 bytes. Waits.
template <class Code>
std::optional<std::size_t> fold_leaves(context& ctx, key_span<Code> codes, table_view rows,
                                       const key_sample& sample, reduce_op op, table_sink out);

}  // namespace kvtool::detail::gpu
