// Samples of a column, for the planner and for the routes that search sampled keys.
#pragma once

#include "core/elements.hpp"
#include "core/planner.hpp"
#include "cuda/context.cuh"

namespace kvtool::detail::gpu {

/// One launch and one wait. `keys` is not empty.
key_sample probe(context& ctx, column_view keys);

/// The codes of `size` rows, in ascending order.
template <class Code>
buffer<Code> sorted_sample(context& ctx, key_span<Code> keys, std::size_t size);

}  // namespace kvtool::detail::gpu
