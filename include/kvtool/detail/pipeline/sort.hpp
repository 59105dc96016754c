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

#if defined(_OPENMP)
template <class Policy>
inline constexpr bool is_openmp_v =
    std::is_base_of_v<thrust::omp::execution_policy<Policy>, Policy>;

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

/// Each thread calls `sort(serial policy, first, last)` for a part, and then neighbouring parts go
/// to `merge(serial policy, first, middle, last)`, in rounds.
template <class Policy, class Sort, class Merge>
void sort_in_parts(Policy& policy, std::size_t rows, Sort sort, Merge merge) {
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
        if (width == 1) {
          sort(serial, start(part), start(part + 1));
        } else if (part + width / 2 < parts) {
          merge(serial, start(part), start(part + width / 2), start(part + width));
        }
      } catch (...) {
        const std::scoped_lock lock(memory.guard);
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }
}

template <class T, class Policy>
struct copy_of_rows : temporary<T, Policy> {
  copy_of_rows(Policy& policy, const T* first, const T* last)
      : temporary<T, Policy>(policy, rows_between(first, last)) {
    std::copy(first, last, raw(*this));
  }
};
#endif

template <class Policy, class Key, class Compare>
inline constexpr bool sorts_strings_v =
    is_cuda_v<Policy> && std::is_same_v<Key, string_key> && is_default_order_v<Key, Compare>;

/// Sorts `rows` stably by these strings, which the tuned engine ranks.
template <class Policy, class Rows>
void sort_by_strings(Policy& policy, const string_key* keys, std::size_t size, Rows rows) {
  temporary<std::int64_t, Policy> ranks(policy, size);
  rank_strings(policy_site<Policy>(policy), keys, size, raw(ranks));
  thrust::stable_sort_by_key(policy, raw(ranks), raw(ranks) + size, rows);
}

template <class Policy, class Key, class Compare>
void sort_keys(Policy& policy, Key* keys, std::size_t rows, [[maybe_unused]] Compare less) {
#if defined(_OPENMP)
  if constexpr (is_openmp_v<Policy>) {
    sort_in_parts(
        policy, rows,
        [=](auto& serial, std::size_t first, std::size_t last) {
          thrust::sort(serial, keys + first, keys + last, less);
        },
        [=](auto& serial, std::size_t first, std::size_t middle, std::size_t last) {
          const copy_of_rows<Key, std::decay_t<decltype(serial)>> copy(serial, keys + first,
                                                                       keys + last);
          const Key* old = raw(copy);
          thrust::merge(serial, old, old + (middle - first), old + (middle - first),
                        old + (last - first), keys + first, less);
        });
  } else
#endif
      if constexpr (sorts_strings_v<Policy, Key, Compare>) {
    sort_by_strings(policy, keys, rows, keys);
  } else {
    require_countable<Policy>(rows);
    thrust::sort(policy, keys, keys + rows, less);
  }
}

/// It is stable.
template <class Policy, class Key, class Value, class Compare>
void sort_pairs(Policy& policy, Key* keys, std::size_t rows, Value* values,
                [[maybe_unused]] Compare less) {
#if defined(_OPENMP)
  if constexpr (is_openmp_v<Policy>) {
    sort_in_parts(
        policy, rows,
        [=](auto& serial, std::size_t first, std::size_t last) {
          thrust::stable_sort_by_key(serial, keys + first, keys + last, values + first, less);
        },
        [=](auto& serial, std::size_t first, std::size_t middle, std::size_t last) {
          const copy_of_rows<Key, std::decay_t<decltype(serial)>> key_copy(serial, keys + first,
                                                                           keys + last);
          const copy_of_rows<Value, std::decay_t<decltype(serial)>> value_copy(
              serial, values + first, values + last);
          const Key* old = raw(key_copy);
          const std::size_t left = middle - first;
          thrust::merge_by_key(serial, old, old + left, old + left, old + (last - first),
                               raw(value_copy), raw(value_copy) + left, keys + first,
                               values + first, less);
        });
  } else
#endif
      if constexpr (sorts_strings_v<Policy, Key, Compare>) {
    sort_by_strings(policy, keys, rows,
                    thrust::make_zip_iterator(thrust::make_tuple(keys, values)));
  } else {
    require_countable<Policy>(rows);
    thrust::stable_sort_by_key(policy, keys, keys + rows, values, less);
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
