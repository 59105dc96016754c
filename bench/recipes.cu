#include "recipes.cuh"

#include <thrust/functional.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>

#include <bit>
#include <stdexcept>

#include "cub_sorts.cuh"

namespace kvtool::bench {
namespace {

struct starts_run {
  __host__ __device__ i32 operator()(i32 row) const {
    return row > 0 && sorted[row] != sorted[row - 1] ? 1 : 0;
  }

  const i64* sorted;
};

template <class Total>
struct as_total {
  __host__ __device__ Total operator()(float value) const { return value; }
};

template <class Total, bool InShared>
__global__ void add_to_bins(const i64* keys, const float* weights, std::size_t rows, Total* totals,
                            unsigned bins) {
  extern __shared__ double shared_bins[];
  Total* target = InShared ? reinterpret_cast<Total*>(shared_bins) : totals;
  if constexpr (InShared) {
    for (unsigned bin = threadIdx.x; bin < bins; bin += blockDim.x) target[bin] = 0;
    __syncthreads();
  }
  for (std::size_t row = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; row < rows;
       row += std::size_t{gridDim.x} * blockDim.x) {
    atomicAdd(target + keys[row], static_cast<Total>(weights[row]));
  }
  if constexpr (InShared) {
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < bins; bin += blockDim.x)
      atomicAdd(totals + bin, target[bin]);
  }
}

constexpr unsigned survey_threads = 512;

__global__ __launch_bounds__(survey_threads) void varying_bits_kernel(const i64* keys,
                                                                      std::size_t rows,
                                                                      unsigned long long* out) {
  const i64 first = keys[0];
  i64 varying = 0;
#pragma unroll 8
  for (std::size_t row = std::size_t{blockIdx.x} * survey_threads + threadIdx.x; row < rows;
       row += std::size_t{gridDim.x} * survey_threads) {
    varying |= keys[row] ^ first;
  }
  or_across_warp(out, static_cast<u64>(varying));
}

template <class Key>
bit_range bits_to_sort(const Key* keys, std::size_t rows, sorted_bits which) {
  if constexpr (std::is_same_v<Key, i64>) {
    if (which == sorted_bits::varying) {
      const array<unsigned long long> varying(1);
      varying.clear();
      const std::size_t blocks = std::min(4 * multiprocessors(), rows / survey_threads / 8 + 1);
      varying_bits_kernel<<<static_cast<unsigned>(blocks), survey_threads, 0, stream()>>>(
          keys, rows, varying.begin());
      return bit_range::covering(varying.read(0));
    }
  }
  return 8 * sizeof(Key);
}

}  // namespace

template <class Key>
std::size_t encode_runs(const Key* sorted, std::size_t rows, const keyed_rows<Key, i64>& out) {
  const array<int> runs(1);
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceRunLengthEncode::Encode(scratch, bytes, sorted, out.keys.begin(),
                                              out.values.begin(), runs.begin(),
                                              static_cast<int>(rows), stream());
  });
  return static_cast<std::size_t>(runs.read(0));
}

template std::size_t encode_runs(const u32*, std::size_t, const keyed_rows<u32, i64>&);
template std::size_t encode_runs(const u64*, std::size_t, const keyed_rows<u64, i64>&);
template std::size_t encode_runs(const float*, std::size_t, const keyed_rows<float, i64>&);

template <class Key>
std::size_t sort_and_encode(const array<Key>& keys, const keyed_rows<Key, i64>& out,
                            sorted_bits bits) {
  const array<Key> sorted(keys.size());
  cub_sort(keys.begin(), sorted.begin(), keys.size(),
           bits_to_sort(keys.begin(), keys.size(), bits));
  return encode_runs(sorted.begin(), keys.size(), out);
}

template std::size_t sort_and_encode(const array<i32>&, const keyed_rows<i32, i64>&, sorted_bits);
template std::size_t sort_and_encode(const array<i64>&, const keyed_rows<i64, i64>&, sorted_bits);

std::size_t pack_and_count(const array<i32>& first, const array<i32>& second,
                           const keyed_rows<i64, i64>& out) {
  const i32* high = first.begin();
  const i32* low = second.begin();
  const array<i64> packed(first.size(), [=] __device__(std::size_t row) {
    return i64{high[row]} << 32 | static_cast<u32>(low[row]);
  });
  return sort_and_encode(packed, out);
}

std::size_t count_and_rank(const array<i64>& keys, const keyed_rows<i64, i64>& out) {
  const keyed_rows<i64, i64> counted(keys.size());
  const std::size_t groups = sort_and_encode(keys, counted);
  // The rows of other keys rise as a count falls, and need no more bits than the row count.
  const auto rows = static_cast<i64>(keys.size());
  const i64* counts = counted.values.begin();
  const array<u32> others(
      groups, [=] __device__(std::size_t row) { return static_cast<u32>(rows - counts[row]); });
  const keyed_rows<u32, i64> ranked(groups);
  cub_sort_pairs(others.begin(), ranked.keys.begin(), counted.keys.begin(), ranked.values.begin(),
                 groups, static_cast<int>(std::bit_width(keys.size())));
  const u32* ranked_others = ranked.keys.begin();
  const i64* ranked_keys = ranked.values.begin();
  i64* top_keys = out.keys.begin();
  i64* top_counts = out.values.begin();
  const std::size_t kept = std::min(groups, out.keys.size());
  for_each_row(kept, [=] __device__(std::size_t row) {
    top_keys[row] = ranked_keys[row];
    top_counts[row] = rows - ranked_others[row];
  });
  return kept;
}

numbered_rows::numbered_rows(const array<i64>& input, sorted_bits bits)
    : keys(input.size()), origins(input.size()), groups(input.size(), own_number()) {
  cub_sort_pairs(input.begin(), keys.begin(), groups.begin(), origins.begin(), keys.size(),
                 bits_to_sort(input.begin(), input.size(), bits));
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(
        scratch, bytes,
        thrust::make_transform_iterator(thrust::counting_iterator<i32>(0),
                                        starts_run{keys.begin()}),
        groups.begin(), static_cast<int>(keys.size()), stream());
  });
}

void enqueue_numbering(const array<i64>& keys, const keyed_rows<i64, i64>& out, i64* size,
                       sorted_bits bits) {
  const std::size_t rows = keys.size();
  const numbered_rows sorted(keys, bits);
  const i64* key = sorted.keys.begin();
  const i32* origin = sorted.origins.begin();
  const i32* group = sorted.groups.begin();
  i64* distinct = out.keys.begin();
  i64* inverse = out.values.begin();
  for_each_row(rows, [=] __device__(std::size_t row) {
    inverse[origin[row]] = group[row];
    if (row == 0 || group[row] != group[row - 1]) distinct[group[row]] = key[row];
    if (row + 1 == rows) *size = group[row] + 1;
  });
}

std::size_t sort_and_number(const array<i64>& keys, const keyed_rows<i64, i64>& out,
                            sorted_bits bits) {
  const array<i64> size(1);
  enqueue_numbering(keys, out, size.begin(), bits);
  return static_cast<std::size_t>(size.read(0));
}

template <class Value, class Total>
std::size_t sort_and_sum(side_view<Value> side, i64* keys, Total* sums, sorted_bits bits) {
  const keyed_rows<i64, Value> sorted(side.rows);
  const array<int> runs(1);
  cub_sort_pairs(side.keys, sorted.keys.begin(), side.values, sorted.values.begin(), side.rows,
                 bits_to_sort(side.keys, side.rows, bits));
  const auto terms = [&] {
    if constexpr (std::is_same_v<Total, Value>) {
      return sorted.values.begin();
    } else {
      return thrust::make_transform_iterator(sorted.values.begin(), as_total<Total>());
    }
  }();
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, sorted.keys.begin(), keys, terms, sums,
                                          runs.begin(), ::cuda::std::plus<>(),
                                          static_cast<int>(side.rows), stream());
  });
  return static_cast<std::size_t>(runs.read(0));
}

template std::size_t sort_and_sum(side_view<float>, i64*, float*, sorted_bits);
template std::size_t sort_and_sum(side_view<float>, i64*, double*, sorted_bits);
template std::size_t sort_and_sum(side_view<double>, i64*, double*, sorted_bits);

template <class Total>
std::size_t negate_and_sum(side_view<float> a, side_view<float> b, i64* distinct, Total* sums,
                           sorted_bits bits) {
  const keyed_rows<i64, float> both(a.rows + b.rows);
  i64* keys = both.keys.begin();
  float* values = both.values.begin();
  for_each_row(a.rows + b.rows, [=] __device__(std::size_t row) {
    keys[row] = row < a.rows ? a.keys[row] : b.keys[row - a.rows];
    values[row] = row < a.rows ? a.values[row] : -b.values[row - a.rows];
  });
  return sort_and_sum(side_view<float>{keys, values, a.rows + b.rows}, distinct, sums, bits);
}

template std::size_t negate_and_sum(side_view<float>, side_view<float>, i64*, float*, sorted_bits);
template std::size_t negate_and_sum(side_view<float>, side_view<float>, i64*, double*, sorted_bits);

void search_and_gather(const keyed_rows<i64, i64>& table, const array<i64>& queries,
                       const array<i64>& out) {
  const i64* keys = table.keys.begin();
  const i64* values = table.values.begin();
  const auto size = static_cast<u32>(table.rows);
  const i64* wanted = queries.begin();
  i64* found = out.begin();
  for_each_row(queries.size(), [=] __device__(std::size_t row) {
    const i64 key = wanted[row];
    u32 low = 0;
    for (u32 high = size; low < high;) {
      const u32 middle = (low + high) / 2;
      if (keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    found[row] = low < size && keys[low] == key ? values[low] : 0;
  });
}

template <class Total>
void bincount(const array<i64>& keys, const array<float>& weights, const array<Total>& out) {
  const array<i64> extreme(1);
  const auto rows = static_cast<int>(keys.size());
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Min(scratch, bytes, keys.begin(), extreme.begin(), rows, stream());
  });
  if (extreme.read(0) < 0) throw std::runtime_error("bincount: a negative key");
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Max(scratch, bytes, keys.begin(), extreme.begin(), rows, stream());
  });
  if (extreme.read(0) >= static_cast<i64>(out.size()))
    throw std::runtime_error("bincount: a key has no bin");
  out.clear();

  constexpr unsigned block = 512;
  constexpr std::size_t shared_bytes = 48 << 10;
  const auto bins = static_cast<unsigned>(out.size());
  const std::size_t tiles = (keys.size() + block - 1) / block;
  if (out.bytes() < shared_bytes) {
    // Each block ends with one global atomic a bin, so there are no more than fill the GPU.
    const auto grid = static_cast<unsigned>(std::min((tiles + 3) / 4, 4 * multiprocessors()));
    add_to_bins<Total, true><<<grid, block, out.bytes(), stream()>>>(
        keys.begin(), weights.begin(), keys.size(), out.begin(), bins);
  } else {
    add_to_bins<Total, false><<<static_cast<unsigned>(tiles), block, 0, stream()>>>(
        keys.begin(), weights.begin(), keys.size(), out.begin(), bins);
  }
  check(cudaGetLastError());
}

template void bincount(const array<i64>&, const array<float>&, const array<float>&);
template void bincount(const array<i64>&, const array<float>&, const array<double>&);

void histogram_even(const array<float>& values, float low, float high, const array<i32>& out) {
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, values.begin(), out.begin(),
                                               static_cast<int>(out.size() + 1), low, high,
                                               static_cast<int>(values.size()), stream());
  });
}

}  // namespace kvtool::bench
