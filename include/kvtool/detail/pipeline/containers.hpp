// What the container forms check of their arguments, and what they return.
#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/key_fields.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <array>
#include <memory>
#include <vector>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// The container whose elements a range shows.
template <class Range>
struct owner_of {
  using type = Range;
};
template <class Range>
using owner_t = typename owner_of<Range>::type;

/// The system a container's elements live in, which serves as the policy of a container form.
template <class Container>
using system_t = typename thrust::iterator_system<iterator_t<Container>>::type;

template <class Container>
inline constexpr bool on_device_v =
    !std::is_same_v<system_t<Container>, thrust::host_system_tag> ||
    std::is_same_v<Container, thrust::device_vector<typename Container::value_type>>;

template <class Container, class T>
using vector_beside = std::conditional_t<
    on_device_v<Container>, thrust::device_vector<T>,
    std::conditional_t<
        std::is_same_v<Container, thrust::host_vector<typename Container::value_type>>,
        thrust::host_vector<T>, std::vector<T>>>;

/// The vector that a container form returns: one of the same family as its input.
template <class Container, class T>
using vector_like = vector_beside<owner_t<Container>, flat_t<T>>;

template <class Container, class Key, class Value>
using table_like = table<vector_like<Container, Key>, vector_like<Container, Value>>;

/// A vector of the family that suits keys with no container.
template <class Policy, class Keys, class System = typename thrust::iterator_system<Keys>::type>
using family_t =
    std::conditional_t<is_cuda_v<Policy> || (std::is_same_v<System, thrust::device_system_tag> &&
                                             KVTOOL_THRUST_CUDA == 0),
                       thrust::device_vector<int>, std::vector<int>>;

/// Spans and vectors with other allocators are not listed, since a GPU may well reach them.
template <class Container>
inline constexpr bool is_host_only_v = false;
template <class T>
inline constexpr bool is_host_only_v<std::vector<T>> = true;
template <class T>
inline constexpr bool is_host_only_v<thrust::host_vector<T>> = true;
template <class T, std::size_t Size>
inline constexpr bool is_host_only_v<std::array<T, Size>> = true;

template <class Container>
inline constexpr bool is_gpu_only_v = false;
template <class T>
inline constexpr bool is_gpu_only_v<thrust::device_vector<T>> = KVTOOL_THRUST_CUDA != 0;

/// Refuses a container that work under `Policy` cannot read.
template <class Policy, class... Containers>
constexpr void require_reachable() {
  if constexpr (is_cuda_v<Policy>) {
    static_assert(!(is_host_only_v<owner_t<Containers>> || ...),
                  "this call runs on the GPU, but an argument is in host memory: copy it to a "
                  "thrust::device_vector");
  } else {
    static_assert(!(is_gpu_only_v<owner_t<Containers>> || ...),
                  "this call runs on the host, but an argument is in GPU memory: put them all in "
                  "one place");
  }
}

/// The policy of a container form: that of its first argument.
template <class First, class... Others>
system_t<First>& policy_for(const First& /*first*/, const Others&... /*others*/) {
  require_reachable<system_t<First>, Others...>();
  static system_t<First> tag;  // It has no state.
  return tag;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
