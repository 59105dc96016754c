// Samples of a column, for the planner and for the routes that search sampled keys.
#pragma once

#include "columns/elements.hpp"
#include "cuda/plan/planner.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// One launch and one wait. `keys` is not empty.
key_sample probe(context& ctx, column_view keys);

/// The codes of `size` rows, in ascending order.
template <class Code>
buffer<Code> sorted_sample(context& ctx, key_span<Code> keys, std::size_t size);

}  // namespace kvtool::detail::gpu
