// Thrust policies on the benchmark's stream and pool.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include "device.cuh"

namespace kvtool::bench {

inline auto policy() { return thrust::cuda::par(pool::instance()).on(stream()); }
/// For baselines, which need not wait between their steps.
inline auto nosync() { return thrust::cuda::par_nosync(pool::instance()).on(stream()); }

}  // namespace kvtool::bench
