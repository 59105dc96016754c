// What kvtool needs to know about a Thrust policy or iterator.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/error.hpp>

#include <thrust/detail/temporary_array.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/iterator_traits.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/system_error.h>
#include <thrust/version.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <string>
#include <type_traits>

// The same template means different code under each compiler and pair of Thrust systems. An inline
// namespace named after them keeps the linker from mixing the versions up.
#define KVTOOL_PASTE_NAME(a, b, c) a##_##b##_##c
#define KVTOOL_NAME(a, b, c) KVTOOL_PASTE_NAME(a, b, c)
#if defined(__CUDACC__)
#define KVTOOL_SYSTEM KVTOOL_NAME(nvcc, THRUST_HOST_SYSTEM, THRUST_DEVICE_SYSTEM)
#else
#define KVTOOL_SYSTEM KVTOOL_NAME(cxx, THRUST_HOST_SYSTEM, THRUST_DEVICE_SYSTEM)
#endif

#if defined(__CUDACC__) && THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA
#define KVTOOL_THRUST_CUDA 1
#else
#define KVTOOL_THRUST_CUDA 0
#endif

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Derived>
using policy_base = thrust::detail::execution_policy_base<Derived>;

template <class Derived>
Derived& policy_of(const policy_base<Derived>& policy) {
  return thrust::detail::derived_cast(thrust::detail::strip_const(policy));
}

#if KVTOOL_THRUST_CUDA
template <class Policy>
inline constexpr bool is_cuda_v = std::is_base_of_v<thrust::cuda::execution_policy<Policy>, Policy>;
#else
template <class Policy>
inline constexpr bool is_cuda_v = false;
#endif

template <class Iterator>
using value_t = std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

template <class Container>
using iterator_t = decltype(std::declval<const Container&>().begin());

/// Scratch from the policy's allocator.
template <class T, class Policy>
using temporary = thrust::detail::temporary_array<T, Policy>;

template <class Array>
auto* raw(Array& array) {
  return thrust::raw_pointer_cast(array.data());
}

/// Row numbers are 64-bit everywhere.
inline thrust::counting_iterator<std::int64_t> row_number(std::size_t row) {
  return thrust::counting_iterator<std::int64_t>(static_cast<std::int64_t>(row));
}

template <class Iterator>
Iterator advanced(Iterator first, std::size_t rows) {
  return first + static_cast<std::ptrdiff_t>(rows);
}

template <class Iterator>
std::size_t rows_between(Iterator first, Iterator last) {
  return static_cast<std::size_t>(last - first);
}

template <class Function>
auto by_row(Function function) {
  return thrust::make_transform_iterator(row_number(0), function);
}

/// In Thrust 2 the CUDA system's copy_if and radix sort may count rows in an int.
template <class Policy>
void require_countable([[maybe_unused]] std::size_t rows) {
  if constexpr (is_cuda_v<Policy> && THRUST_VERSION < 300000) {
    if (rows >> 31 != 0)
      throw invalid_argument("this call takes 2^31 rows or more only with CUDA 13 or later");
  }
}

/// The same as `traced_call`, for work that waits for the policy's stream. It turns what Thrust
/// throws into device_error.
template <class Policy, class Work>
auto public_call([[maybe_unused]] Policy& policy, const char* name, Work&& work) {
#if KVTOOL_THRUST_CUDA
  if constexpr (is_cuda_v<Policy>) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(thrust::cuda_cub::stream(policy), &capture) == cudaSuccess &&
        capture != cudaStreamCaptureStatusNone) {
      throw invalid_argument(std::string(name) +
                             " waits for its stream, so a CUDA graph cannot capture it; use the "
                             "calls of <kvtool/async.hpp>");
    }
  }
#endif
  try {
    return traced_call(name, work);
  } catch (const thrust::system_error& cause) {
    throw device_error(cause.what());
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
