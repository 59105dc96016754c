#include "expansions.cuh"

#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_copy.cuh>
#include <cub/device/device_scan.cuh>

namespace kvtool::bench {
namespace {

template <class Value>
struct repeat_value {
  __host__ __device__ thrust::constant_iterator<Value> operator()(Value value) const {
    return thrust::constant_iterator<Value>(value);
  }
};

template <class Value>
struct run_target {
  __host__ __device__ Value* operator()(u32 row) const {
    return out + (row == 0 ? 0 : ends[row - 1]);
  }

  Value* out;
  const u32* ends;
};

template <class Count>
struct narrow_count {
  __host__ __device__ u32 operator()(Count count) const { return static_cast<u32>(count); }
};

template <class Count>
auto narrowed(const Count* counts) {
  return thrust::make_transform_iterator(counts, narrow_count<Count>());
}

template <class Count>
void find_ends(const Count* counts, const array<u32>& ends) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, narrowed(counts), ends.begin(),
                                         static_cast<int>(ends.size()), stream());
  });
}

}  // namespace

template <class Value, class Count>
std::size_t expand_by_batched_copy(const Value* values, const Count* counts, std::size_t rows,
                                   Value* out) {
  const array<u32> ends(rows);
  find_ends(counts, ends);
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceCopy::Batched(
        scratch, bytes, thrust::make_transform_iterator(values, repeat_value<Value>()),
        thrust::make_transform_iterator(thrust::counting_iterator<u32>(0),
                                        run_target<Value>{out, ends.begin()}),
        narrowed(counts), static_cast<i64>(rows), stream());
  });
  return ends.read(rows - 1);
}

template <class Value, class Count>
std::size_t expand_by_scans(const Value* values, const Count* counts, std::size_t rows,
                            Value* out) {
  const array<u32> ends(rows);
  find_ends(counts, ends);
  const array<u32> sources(ends.read(rows - 1));
  sources.clear();
  u32* source = sources.begin();
  const u32* end = ends.begin();
  for_each_row(rows, [=] __device__(std::size_t row) {
    const u32 start = row == 0 ? 0 : end[row - 1];
    if (start != end[row]) source[start] = static_cast<u32>(row);
  });
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, source, source, thrust::maximum<u32>(),
                                          static_cast<int>(sources.size()), stream());
  });
  for_each_row(sources.size(), [=] __device__(std::size_t row) { out[row] = values[source[row]]; });
  return sources.size();
}

template std::size_t expand_by_batched_copy(const u32*, const u32*, std::size_t, u32*);
template std::size_t expand_by_batched_copy(const i64*, const i64*, std::size_t, i64*);
template std::size_t expand_by_scans(const u32*, const u32*, std::size_t, u32*);
template std::size_t expand_by_scans(const i64*, const i64*, std::size_t, i64*);

}  // namespace kvtool::bench
