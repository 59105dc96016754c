#include "vector_recipe.cuh"

#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include "policy.cuh"

namespace kvtool::bench {

counted_vectors sort_and_reduce_by_key(const thrust::device_vector<i32>& keys) {
  const array<i32> sorted(keys.size());
  const keyed_rows<i32, i64> counted(keys.size());
  check(cudaMemcpyAsync(sorted.begin(), keys.data().get(), sorted.bytes(), cudaMemcpyDeviceToDevice,
                        stream()));
  thrust::sort(nosync(), sorted.begin(), sorted.end());
  const auto ends = thrust::reduce_by_key(policy(), sorted.begin(), sorted.end(),
                                          thrust::constant_iterator<i64>(1), counted.keys.begin(),
                                          counted.values.begin());
  using thrust::device_pointer_cast;
  return {thrust::device_vector<i32>(device_pointer_cast(counted.keys.begin()),
                                     device_pointer_cast(ends.first)),
          thrust::device_vector<i64>(device_pointer_cast(counted.values.begin()),
                                     device_pointer_cast(ends.second))};
}

}  // namespace kvtool::bench
