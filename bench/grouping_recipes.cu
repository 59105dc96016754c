#include "grouping_recipes.cuh"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/sort.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "cub_sorts.cuh"
#include "policy.cuh"
#include "recipes.cuh"

namespace kvtool::bench {
namespace {

template <class Total>
struct gather_summary {
  __host__ __device__ column_summary<Total> operator()(i32 row) const {
    return {column[row], column[row], column[row]};
  }

  const float* column;
};

struct join_summaries {
  template <class Summary>
  __host__ __device__ Summary operator()(const Summary& a, const Summary& b) const {
    return {a.sum + b.sum, fminf(a.least, b.least), fmaxf(a.greatest, b.greatest)};
  }
};

struct tuple_before {
  template <class T, std::size_t Width>
  __host__ __device__ bool operator()(const tuple_key<T, Width>& a,
                                      const tuple_key<T, Width>& b) const {
    for (std::size_t field = 0; field + 1 < Width; ++field) {
      if (a.fields[field] != b.fields[field]) return a.fields[field] < b.fields[field];
    }
    return a.fields[Width - 1] < b.fields[Width - 1];
  }
};

template <class Key>
struct starts_tuple_run {
  __host__ __device__ i32 operator()(i32 row) const {
    return row > 0 && tuple_before()(sorted[row - 1], sorted[row]) ? 1 : 0;
  }

  const Key* sorted;
};

}  // namespace

template <class Total>
std::size_t sort_and_summarise(const array<i64>& keys, const array<float>& values, i64* keys_out,
                               column_summary<Total>* out, std::size_t pitch) {
  const std::size_t rows = keys.size();
  const array<i32> numbers(rows, own_number());
  const keyed_rows<i64, i32> sorted(rows);
  const array<int> runs(1);
  cub_sort_pairs(keys.begin(), sorted.keys.begin(), numbers.begin(), sorted.values.begin(), rows);
  for (const float* column = values.begin(); column != values.end(); column += rows, out += pitch) {
    run_cub([&](char* scratch, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(
          scratch, bytes, sorted.keys.begin(), keys_out,
          thrust::make_transform_iterator(sorted.values.begin(), gather_summary<Total>{column}),
          out, runs.begin(), join_summaries(), static_cast<int>(rows), stream());
    });
  }
  return static_cast<std::size_t>(runs.read(0));
}

template std::size_t sort_and_summarise(const array<i64>&, const array<float>&, i64*,
                                        column_summary<float>*, std::size_t);
template std::size_t sort_and_summarise(const array<i64>&, const array<float>&, i64*,
                                        column_summary<double>*, std::size_t);

std::size_t number_and_add(const array<i64>& keys, const array<float>& rows, float* out) {
  const keyed_rows<i64, i64> numbered(keys.size());
  const std::size_t groups = sort_and_number(keys, numbered);
  check(cudaMemsetAsync(out, 0, groups * embedding_width * sizeof(float), stream()));
  const i64* inverse = numbered.values.begin();
  const float* cells = rows.begin();
  for_each_row(rows.size(), [=] __device__(std::size_t cell) {
    atomicAdd(out + inverse[cell / embedding_width] * embedding_width + cell % embedding_width,
              cells[cell]);
  });
  return groups;
}

template <class Total>
std::size_t sort_and_sum_rows(const array<i64>& keys, const array<float>& rows, Total* out) {
  constexpr std::size_t stretch = 32;
  const std::size_t size = keys.size();
  const numbered_rows sorted(keys);
  const auto groups = static_cast<std::size_t>(sorted.groups.read(size - 1)) + 1;
  check(cudaMemsetAsync(out, 0, groups * embedding_width * sizeof(Total), stream()));
  const i32* origin = sorted.origins.begin();
  const i32* group = sorted.groups.begin();
  const float* cells = rows.begin();
  for_each_row((size + stretch - 1) / stretch * embedding_width, [=] __device__(std::size_t lane) {
    const std::size_t column = lane % embedding_width;
    const std::size_t first = lane / embedding_width * stretch;
    const std::size_t last = first + stretch < size ? first + stretch : size;
    Total total = 0;
    for (std::size_t row = first; row < last; ++row) {
      total += cells[static_cast<std::size_t>(origin[row]) * embedding_width + column];
      if (row + 1 < last && group[row + 1] == group[row]) continue;
      // Only the first and the last group of a stretch can have rows in another.
      Total* target = out + static_cast<std::size_t>(group[row]) * embedding_width + column;
      if (row + 1 == last || group[row] == group[first]) {
        atomicAdd(target, total);
      } else {
        *target = total;
      }
      total = 0;
    }
  });
  return groups;
}

template std::size_t sort_and_sum_rows(const array<i64>&, const array<float>&, float*);
template std::size_t sort_and_sum_rows(const array<i64>&, const array<float>&, double*);

template <class T, std::size_t Width>
std::size_t sort_tuples_and_number(const array<T>& columns,
                                   const keyed_rows<tuple_key<T, Width>, i64>& out) {
  const std::size_t rows = columns.size() / Width;
  const keyed_rows<tuple_key<T, Width>, i32> sorted(rows);
  const array<i32> groups(rows);
  const T* cells = columns.begin();
  tuple_key<T, Width>* key = sorted.keys.begin();
  i32* origin = sorted.values.begin();
  i32* group = groups.begin();
  for_each_row(rows, [=] __device__(std::size_t row) {
    for (std::size_t field = 0; field < Width; ++field)
      key[row].fields[field] = cells[field * rows + row];
    origin[row] = static_cast<i32>(row);
  });
  thrust::sort_by_key(nosync(), key, key + rows, origin, tuple_before());
  run_cub([&](char* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(
        scratch, bytes,
        thrust::make_transform_iterator(thrust::counting_iterator<i32>(0),
                                        starts_tuple_run<tuple_key<T, Width>>{key}),
        group, static_cast<int>(rows), stream());
  });
  tuple_key<T, Width>* distinct = out.keys.begin();
  i64* inverse = out.values.begin();
  for_each_row(rows, [=] __device__(std::size_t row) {
    inverse[origin[row]] = group[row];
    if (row == 0 || group[row] != group[row - 1]) distinct[group[row]] = key[row];
  });
  return static_cast<std::size_t>(groups.read(rows - 1)) + 1;
}

template std::size_t sort_tuples_and_number(const array<i32>&,
                                            const keyed_rows<tuple_key<i32, 3>, i64>&);
template std::size_t sort_tuples_and_number(const array<i64>&,
                                            const keyed_rows<tuple_key<i64, 2>, i64>&);

}  // namespace kvtool::bench
