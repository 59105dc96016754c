// The baseline of the container form of a histogram.
#pragma once

#include <thrust/device_vector.h>

#include "device.cuh"

namespace kvtool::bench {

struct counted_vectors {
  thrust::device_vector<i32> keys;
  thrust::device_vector<i64> counts;
};

/// Thrust's sort and reduce_by_key. Like kvtool, it takes scratch from a pool and allocates only
/// the two vectors of its result.
counted_vectors sort_and_reduce_by_key(const thrust::device_vector<i32>& keys);

}  // namespace kvtool::bench
