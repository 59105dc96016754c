// Graphs, groupings, rows of values and wide keys. Float sums are compared with exact ones, so a
// result that is right has the same bits on every run.
#include <kvtool/async.hpp>
#include <kvtool/group_by.hpp>
#include <kvtool/unique.hpp>

#include <thrust/iterator/zip_iterator.h>

#include "grid_case.cuh"
#include "grouping_recipes.cuh"
#include "policy.cuh"
#include "recipes.cuh"

namespace kvtool::bench {
namespace {

/// What `enqueue` puts on the stream. It runs once beforehand, so that the pool has its blocks.
class graph {
 public:
  explicit graph(const std::function<void()>& enqueue) {
    enqueue();
    wait_for_stream();
    cudaGraph_t captured = nullptr;
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
    try {
      enqueue();
    } catch (...) {
      if (cudaStreamEndCapture(stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
      cudaGetLastError();
      throw;
    }
    check(cudaStreamEndCapture(stream(), &captured));
    const cudaError_t status = cudaGraphInstantiate(&ready_, captured);
    cudaGraphDestroy(captured);
    check(status);
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() { cudaGraphExecDestroy(ready_); }

  void launch() const { check(cudaGraphLaunch(ready_, stream())); }

 private:
  cudaGraphExec_t ready_ = nullptr;
};

case_result graph_job(const grid_case& data) {
  // The baseline's graph goes on using blocks that the pool has back, so these are taken first.
  const keyed_rows<i64, i64> expected(data.rows);
  const array<i64> expected_size(1);
  keyed_rows<i64, i64> found(data.rows);
  const array<i64> inverse(data.rows);
  const array<async::status> status(1);
  const array<std::byte> workspace(
      async::workspace_bytes(async::operation::unique, {.rows = data.rows}));

  const graph theirs([&] { enqueue_numbering(data.keys, expected, expected_size.begin()); });
  const graph ours([&] {
    async::unique({stream(), workspace.begin(), workspace.size(), status.begin()},
                  column_view(data.keys.begin(), data.rows),
                  {.keys = {found.keys.begin(), data.rows},
                   .counts = {found.values.begin(), data.rows},
                   .inverse = {inverse.begin(), data.rows}});
  });
  return data.time({{[&] {
                      theirs.launch();
                      (void)expected_size.read(0);
                    }},
                    [&] {
                      ours.launch();
                      found.rows = static_cast<std::size_t>(read(&status.begin()->rows));
                    },
                    [&] {
                      found.poison();
                      inverse.poison();
                      status.poison();
                    },
                    [&] {
                      return read(&status.begin()->fault) == async::fault::none &&
                             found.equals(data.counted) &&
                             inverse.starts_like(expected.values, data.rows);
                    }});
}

template <reduce_op Op>
struct is_summary {
  __device__ bool operator()(double found, const column_summary<double>& summary) const {
    return found == (Op == reduce_op::sum   ? summary.sum
                     : Op == reduce_op::min ? summary.least
                                            : summary.greatest);
  }
};

case_result columns_job(const grid_case& data) {
  constexpr std::size_t columns = 4;
  const std::size_t size = data.counted.rows;
  const array<float> values(columns * data.rows);
  draw_values(2, values);
  const array<i64> expected_keys(size);
  const array<column_summary<double>> exact(columns * size);
  const array<column_summary<float>> rounded(columns * size);
  sort_and_summarise(data.keys, values, expected_keys.begin(), exact.begin(), size);
  const array<i64> keys(size);
  const array<double> sums(columns * size);
  const array<float> least(columns * size);
  const array<float> greatest(columns * size);
  const auto summarise = [&] {
    const auto groups = kvtool::group_by(policy(), data.keys.begin(), data.keys.end());
    if (groups.size() != size) throw std::runtime_error("the number of groups is wrong");
    groups.keys(keys.begin());
    const auto of = [&](std::size_t column, const auto& out, auto operation) {
      return aggregate(values.begin() + column * data.rows, out.begin() + column * size, operation);
    };
    [&]<std::size_t... Column>(std::index_sequence<Column...>) {
      groups.reduce_all(of(Column, sums, kvtool::sum)..., of(Column, least, kvtool::min)...,
                        of(Column, greatest, kvtool::max)...);
    }(std::make_index_sequence<columns>());
  };
  return data.time(
      {{[&] {
         sort_and_summarise(data.keys, values, expected_keys.begin(), rounded.begin(), size);
       }},
       summarise,
       [&] {
         keys.poison();
         sums.poison();
         least.poison();
         greatest.poison();
       },
       [&] {
         return keys.starts_like(expected_keys, size) &&
                sums.starts_like(exact, exact.size(), is_summary<reduce_op::sum>()) &&
                least.starts_like(exact, exact.size(), is_summary<reduce_op::min>()) &&
                greatest.starts_like(exact, exact.size(), is_summary<reduce_op::max>());
       }});
}

case_result embeddings_job(const grid_case& data) {
  const std::size_t size = data.counted.rows;
  const array<float> rows(data.rows * embedding_width);
  draw_values(2, rows);
  const array<double> exact(size * embedding_width);
  const array<float> rounded(exact.size());
  sort_and_sum_rows(data.keys, rows, exact.begin());
  const array<i64> keys(size);
  const array<double> sums(exact.size());
  double* end = nullptr;
  return data.time({{[&] { number_and_add(data.keys, rows, rounded.begin()); },
                     [&] { sort_and_sum_rows(data.keys, rows, rounded.begin()); }},
                    [&] {
                      end =
                          kvtool::reduce(policy(), data.keys.begin(), data.keys.end(),
                                         rows_of(rows.begin(), rows.end(), embedding_width).begin(),
                                         keys.begin(), sums.begin(), kvtool::sum)
                              .second;
                    },
                    [&] {
                      keys.poison();
                      sums.poison();
                    },
                    [&] {
                      return end == sums.end() && keys.starts_like(data.counted.keys, size) &&
                             sums.starts_like(exact, exact.size());
                    }});
}

struct is_field {
  template <class T, std::size_t Width>
  __device__ bool operator()(T found, const tuple_key<T, Width>& key) const {
    return found == key.fields[field];
  }

  std::size_t field;
};

/// `columns` holds them one after another.
template <class T, std::size_t... Fields>
case_result time_wide_keys(const grid_case& data, const array<T>& columns,
                           std::index_sequence<Fields...> /*fields*/) {
  keyed_rows<tuple_key<T, sizeof...(Fields)>, i64> expected(data.rows);
  const array<T> found(columns.size());
  const array<i64> inverse(data.rows);
  const auto keys = thrust::make_zip_iterator((columns.begin() + Fields * data.rows)...);
  const auto out = thrust::make_zip_iterator((found.begin() + Fields * data.rows)...);
  std::size_t size = 0;
  return data.time({{[&] { expected.rows = sort_tuples_and_number(columns, expected); }},
                    [&] {
                      size = kvtool::inverse_index(policy(), keys,
                                                   keys + static_cast<std::ptrdiff_t>(data.rows),
                                                   out, inverse.begin()) -
                             out;
                    },
                    [&] {
                      found.poison();
                      inverse.poison();
                    },
                    [&] {
                      return size == expected.rows &&
                             inverse.starts_like(expected.values, data.rows) &&
                             (same_rows(found.begin() + Fields * data.rows, expected.keys.begin(),
                                        size, is_field{Fields}) &&
                              ...);
                    }});
}

struct coordinate_of {
  __device__ i32 operator()(std::size_t cell) const {
    return static_cast<i32>(cells[cell % rows] >> (42 - 21 * (cell / rows)) & 0x1FFFFF);
  }

  const i64* cells;
  std::size_t rows;
};

case_result three_columns_job(const grid_case& data) {
  return time_wide_keys(data,
                        array<i32>(3 * data.rows, coordinate_of{data.keys.begin(), data.rows}),
                        std::make_index_sequence<3>());
}

case_result two_columns_job(const grid_case& data) {
  const array<i64> columns(2 * data.rows);
  draw_keys(data.shape, 2, columns);
  return time_wide_keys(data, columns, std::make_index_sequence<2>());
}

std::map<std::size_t, double> at_both_sizes(double ratio) {
  return {{100000, ratio}, {10000000, ratio}};
}

}  // namespace

std::vector<grid_job> grouping_jobs() {
  const std::vector<key_shape> all = every_shape();
  const std::vector<key_shape> ids{key_shape::ids};
  const std::vector<key_shape> cells{key_shape::cells};
  const std::vector<key_shape> random{key_shape::random};
  return {
      {"graph", "Keys, counts and inverse, from a graph", all, at_both_sizes(1.8), graph_job},
      {"four-columns", "Sum, min and max of four columns", all, at_both_sizes(1.3), columns_job},
      {"embeddings", "Sums of rows of 64 f32", ids, at_both_sizes(1), embeddings_job},
      {"three-i32", "Inverse of three i32 columns", cells, at_both_sizes(2.5), three_columns_job},
      {"two-i64", "Inverse of two random i64 columns", random, at_both_sizes(1.3),
       two_columns_job}};
}

}  // namespace kvtool::bench
