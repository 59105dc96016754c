// A sample of a column, for the planner.
#pragma once

#include "columns/elements.hpp"
#include "cuda/plan/planner.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// One launch and one wait. `keys` is not empty.
key_sample probe(context& ctx, column_view keys);

}  // namespace kvtool::detail::gpu
