// What kvtool needs to know about a Thrust policy, iterator or container.
#pragma once

#include <kvtool/detail/config.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/error.hpp>

#include <thrust/detail/temporary_array.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/iterator_traits.h>
#include <thrust/system_error.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <string>
#include <type_traits>
#include <vector>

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

/// The system a container's elements live in, which serves as the policy of a container form.
template <class Container>
using system_t = typename thrust::iterator_system<iterator_t<Container>>::type;

template <class Container>
inline constexpr bool on_device_v =
    !std::is_same_v<system_t<Container>, thrust::host_system_tag> ||
    std::is_same_v<Container, thrust::device_vector<typename Container::value_type>>;

/// The vector that a container form returns: one of the same family as its input.
template <class Container, class T>
using vector_like = std::conditional_t<
    on_device_v<Container>, thrust::device_vector<T>,
    std::conditional_t<
        std::is_same_v<Container, thrust::host_vector<typename Container::value_type>>,
        thrust::host_vector<T>, std::vector<T>>>;

/// The same as `traced_call`, and turns what Thrust throws into device_error.
template <class Work>
auto public_call(const char* name, Work&& work) {
  try {
    return traced_call(name, work);
  } catch (const thrust::system_error& cause) {
    throw device_error(cause.what());
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
