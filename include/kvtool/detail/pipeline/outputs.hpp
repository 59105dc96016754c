// Where results go. An operation calls `reserve` with a bound on its rows, writes through the
// iterator it gets, and calls `finish` with the true number. So container forms and iterator forms
// share one implementation.
#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include <thrust/copy.h>
#include <thrust/functional.h>
#include <thrust/transform_reduce.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Iterator>
struct iterator_output {
  using iterator = Iterator;
  Iterator reserve(std::size_t /*most_rows*/) const { return first; }
  void finish(std::size_t /*rows*/) const {}

  Iterator first;
};

/// It never calls `resize`, whose kernels for growing would add to every caller's compile time.
template <class Vector>
struct vector_output {
  using iterator = typename Vector::iterator;
  iterator reserve(std::size_t most_rows) const {
    if (most_rows > vector.size()) Vector(most_rows).swap(vector);
    return vector.begin();
  }
  void finish(std::size_t rows) const {
    vector.erase(detail::advanced(vector.begin(), rows), vector.end());
    if (rows < vector.capacity() / 2) Vector(vector).swap(vector);
  }

  Vector& vector;
};

template <class Iterator>
iterator_output<Iterator> to_iterator(Iterator first) {
  return {first};
}

template <class Vector>
vector_output<Vector> to_vector(Vector& vector) {
  return {vector};
}

/// Holds the result of one step for the next.
template <class T, class Policy>
class temporary_output {
 public:
  struct handle {
    using iterator = T*;
    [[nodiscard]] T* reserve(std::size_t most_rows) const {
      return raw(owner.rows_.emplace(owner.policy_, most_rows));
    }
    void finish(std::size_t /*rows*/) const {}

    temporary_output& owner;
  };

  explicit temporary_output(Policy& policy) : policy_(policy) {}

  [[nodiscard]] handle output() { return {*this}; }
  [[nodiscard]] T* data() { return rows_ ? raw(*rows_) : nullptr; }

 private:
  Policy& policy_;
  std::optional<temporary<T, Policy>> rows_;
};

/// One element, read on the policy's own stream.
template <class Policy, class Iterator>
value_t<Iterator> fetch([[maybe_unused]] Policy& policy, Iterator element) {
#if KVTOOL_THRUST_CUDA
  if constexpr (is_cuda_v<Policy>) {
    temporary<value_t<Iterator>, Policy> staged(policy, 1);
    thrust::copy_n(policy, element, 1, raw(staged));
    value_t<Iterator> value;
    const cudaStream_t stream = thrust::cuda_cub::stream(policy);
    cudaError_t status =
        cudaMemcpyAsync(&value, raw(staged), sizeof(value), cudaMemcpyDeviceToHost, stream);
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    if (status != cudaSuccess) throw device_error(cudaGetErrorString(status));
    return value;
  } else
#endif
  {
    return *element;
  }
}

/// The key at `row`, as an error message names it.
template <class Policy, class Iterator>
std::string describe_key([[maybe_unused]] Policy& policy, [[maybe_unused]] Iterator keys,
                         std::size_t row) {
  if constexpr (is_numeric_v<value_t<Iterator>>) {
    const value_t<Iterator> key = detail::fetch(policy, detail::advanced(keys, row));
    return describe(column_view(&key, 1), 0);
  } else {
    return "number " + std::to_string(row + 1);
  }
}

template <class Test>
struct row_if {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t row) const {
    return test(row) ? row : none;
  }

  Test test;
  std::int64_t none;
};

/// The first of `rows` rows that passes `test`, or `rows`.
template <class Policy, class Test>
std::size_t first_row_where(Policy& policy, std::size_t rows, Test test) {
  const auto none = static_cast<std::int64_t>(rows);
  return static_cast<std::size_t>(thrust::transform_reduce(policy, row_number(0), row_number(rows),
                                                           row_if<Test>{test, none}, none,
                                                           thrust::minimum<std::int64_t>()));
}

template <class Target, class Iterator>
struct does_not_fit {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    return !fits<Target>(value_t<Iterator>(values[row]));
  }

  Iterator values;
};

/// Copies results to `out`. An integer that `out` cannot hold is an error that names its key.
template <class Policy, class Keys, class Values, class Out>
void copy_exactly(Policy& policy, [[maybe_unused]] Keys keys, Values values, std::size_t rows,
                  Out out) {
  using target = value_t<Out>;
  if constexpr (std::is_integral_v<target> && std::is_integral_v<value_t<Values>> &&
                !std::is_same_v<target, value_t<Values>>) {
    const std::size_t row = first_row_where(policy, rows, does_not_fit<target, Values>{values});
    if (row != rows) fail_result_overflow(describe_key(policy, keys, row), dtype_of<target>());
  }
  thrust::copy(policy, values, detail::advanced(values, rows), out);
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
