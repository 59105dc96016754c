// The pipeline's sorts. They are Thrust's, except on its OpenMP system, whose threads call the
// policy's allocator all at once and end the process if it throws.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>
#include <kvtool/detail/rules/string_key.hpp>

#include <thrust/sort.h>

#if defined(_OPENMP)
#include <omp.h>
#include <thrust/merge.h>
#include <thrust/system/cpp/execution_policy.h>
#include <thrust/system/omp/execution_policy.h>

#include <algorithm>
#include <exception>
#include <mutex>
#endif

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Here and below, `values` are none or one array that moves with the keys. With them a sort is
/// stable.
template <class Policy, class Key, class Compare, class... Value>
void sort_with_thrust(Policy& policy, Key* keys, std::size_t rows, Compare less, Value*... values) {
  require_countable<Policy>(rows);
  if constexpr (sizeof...(Value) == 0) {
    thrust::sort(policy, keys, keys + rows, less);
  } else {
    thrust::stable_sort_by_key(policy, keys, keys + rows, values..., less);
  }
}

#if defined(_OPENMP)
/// The policy's allocator, one thread at a time.
template <class Policy>
struct guarded_allocator {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    const std::scoped_lock lock(guard);
    char* block = thrust::get_temporary_buffer<char>(policy, bytes).first.get();
    if (block == nullptr && bytes != 0) throw std::bad_alloc();
    return block;
  }

  void deallocate(char* block, std::size_t bytes) {
    const std::scoped_lock lock(guard);
    thrust::return_temporary_buffer(policy, thrust::pointer<char, Policy>(block),
                                    static_cast<std::ptrdiff_t>(bytes));
  }

  Policy& policy;
  std::mutex guard = {};
};

/// Merges the rows before `middle` with the others, in their place.
template <class Policy, class Key, class Compare, class... Value>
void merge_parts(Policy& serial, Key* keys, std::size_t middle, std::size_t rows, Compare less,
                 Value*... values) {
  temporary<Key, Policy> key_copy(serial, rows);
  Key* old = raw(key_copy);
  std::copy_n(keys, rows, old);
  if constexpr (sizeof...(Value) == 0) {
    thrust::merge(serial, old, old + middle, old + middle, old + rows, keys, less);
  } else {
    temporary<std::common_type_t<Value...>, Policy> copy(serial, rows);
    std::copy_n(values..., rows, raw(copy));
    thrust::merge_by_key(serial, old, old + middle, old + middle, old + rows, raw(copy),
                         raw(copy) + middle, keys, values..., less);
  }
}

/// Each thread sorts a part, and then neighbouring parts are merged, in rounds.
template <class Policy, class Key, class Compare, class... Value>
void sort_in_parts(Policy& policy, Key* keys, std::size_t rows, Compare less, Value*... values) {
  constexpr std::size_t least_part_rows = 1024;
  const auto parts = std::clamp<std::size_t>(rows / least_part_rows, 1, omp_get_max_threads());
  const auto start = [&](std::size_t part) { return part < parts ? rows / parts * part : rows; };
  guarded_allocator<Policy> memory{policy};
  for (std::size_t width = 1; width < 2 * parts; width *= 2) {
    std::exception_ptr failure;
#pragma omp parallel for if (width < parts)
    for (std::size_t part = 0; part < parts; part += width) {
      try {
        auto serial = thrust::cpp::par(memory);
        const std::size_t first = start(part);
        const std::size_t size = start(part + width) - first;
        if (width == 1) {
          sort_with_thrust(serial, keys + first, size, less, (values + first)...);
        } else if (part + width / 2 < parts) {
          merge_parts(serial, keys + first, start(part + width / 2) - first, size, less,
                      (values + first)...);
        }
      } catch (...) {
        const std::scoped_lock lock(memory.guard);
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }
}
#endif

template <class Policy, class Key, class Compare, class... Value>
void sort_keys(Policy& policy, Key* keys, std::size_t rows, [[maybe_unused]] Compare less,
               Value*... values) {
  if constexpr (is_cuda_v<Policy> && std::is_same_v<Key, string_key> &&
                is_default_order_v<Key, Compare>) {
    temporary<std::int64_t, Policy> ranks(policy, rows);
    rank_strings(policy_site<Policy>(policy), keys, rows, raw(ranks));
    thrust::stable_sort_by_key(policy, raw(ranks), raw(ranks) + rows,
                               thrust::make_zip_iterator(thrust::make_tuple(keys, values...)));
#if defined(_OPENMP)
  } else if constexpr (std::is_base_of_v<thrust::omp::execution_policy<Policy>, Policy>) {
    sort_in_parts(policy, keys, rows, less, values...);
#endif
  } else {
    sort_with_thrust(policy, keys, rows, less, values...);
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
