// The stages that the Thrust pipeline is built from: sort, mark segments, scan, reduce_by_key.
// A segment is a run of equal keys in sorted order.
#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/outputs.hpp>
#include <kvtool/detail/pipeline/sort.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>
#include <kvtool/key_order.hpp>

#include <thrust/binary_search.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Key>
struct to_canonical {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Key operator()(Key key) const {
    canonicalise(key);
    return key;
  }
};

template <class Policy, class Iterator, class Key>
void copy_keys(Policy& policy, Iterator first, std::size_t rows, Key* out) {
  key_width_of(first);
  thrust::transform(policy, first, detail::advanced(first, rows), out, to_canonical<Key>());
}

/// Thrust picks its radix sort only when it sees thrust::less. The host one in CCCL 3.0 puts
/// negative ints last, so signed keys get it on CUDA alone.
template <class Policy, class Key, class Compare>
auto sort_order([[maybe_unused]] Compare less) {
  if constexpr (is_numeric_v<Key> && std::is_integral_v<Key> && is_default_order_v<Key, Compare>) {
    return std::conditional_t<is_cuda_v<Policy> || std::is_unsigned_v<Key>, thrust::less<Key>,
                              key_less<Key>>();
  } else {
    return less;
  }
}

/// Sorts `keys` stably, and writes where each came from to `origins`.
template <class Policy, class Key, class Compare>
void sort_with_origins(Policy& policy, Key* keys, std::size_t rows, std::int64_t* origins,
                       Compare less) {
  thrust::sequence(policy, origins, origins + rows);
  detail::sort_keys(policy, keys, rows, sort_order<Policy, Key>(less), origins);
}

/// 1 for a row whose key is above the one before it, or with `Down` below it.
template <class Key, class Compare, bool Down = false>
struct key_step {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t row) const {
    return row > 0 && less(keys[Down ? row : row - 1], keys[Down ? row - 1 : row]) ? 1 : 0;
  }

  const Key* keys;
  mutable Compare less;
};

template <class Policy, class Key, class Compare>
void require_sorted(Policy& policy, const Key* keys, std::size_t rows, Compare less,
                    operand which = operand::only) {
  const std::size_t row =
      first_row_where(policy, row_number(0), rows, key_step<Key, Compare, true>{keys, less});
  if (row != rows) fail_unsorted(row, which);
}

/// A copy of some keys in stable order, and the row that each came from.
template <class Policy, class Key>
struct sorted_rows {
  template <class Keys, class Compare>
  sorted_rows(Policy& policy, Keys input, std::size_t rows, input_order hint, Compare less)
      : keys(policy, rows), origins(policy, rows) {
    copy_keys(policy, input, rows, raw(keys));
    if (hint == input_order::sorted) {
      require_sorted(policy, raw(keys), rows, less);
      thrust::sequence(policy, raw(origins), raw(origins) + rows);
    } else {
      sort_with_origins(policy, raw(keys), rows, raw(origins), less);
    }
  }

  temporary<Key, Policy> keys;
  temporary<std::int64_t, Policy> origins;
};

struct record_start {
  KVTOOL_HOST_DEVICE void operator()(std::int64_t row) const {
    if (row == 0 || ids[row] != ids[row - 1]) starts[ids[row]] = row;
    if (row == last_row) starts[ids[row] + 1] = row + 1;
  }

  const std::int64_t* ids;
  std::int64_t* starts;
  std::int64_t last_row;
};

struct segment_length {
  KVTOOL_HOST_DEVICE count_type operator()(std::int64_t id) const {
    return starts[id + 1] - starts[id];
  }

  const std::int64_t* starts;
};

struct last_of_segment {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t id) const { return starts[id + 1] - 1; }

  const std::int64_t* starts;
};

/// The segments of sorted keys: each row's segment number, and each segment's first row.
template <class Policy>
class segments {
 public:
  template <class Key, class Compare>
  segments(Policy& policy, const Key* sorted, std::size_t rows, Compare less)
      : policy_(policy),
        ids_(policy, rows),
        size_(number_rows(key_step<Key, Compare>{sorted, less}, rows)),
        starts_(policy, size_ + 1) {
    if (rows == 0) thrust::fill_n(policy, raw(starts_), 1, 0);
    thrust::for_each(policy, row_number(0), row_number(rows),
                     record_start{ids(), raw(starts_), static_cast<std::int64_t>(rows) - 1});
  }

  /// From where each of `size` segments starts, and then `rows`.
  segments(Policy& policy, const std::int64_t* offsets, std::size_t size, std::size_t rows)
      : policy_(policy), ids_(policy, rows), size_(size), starts_(policy, size + 1) {
    thrust::copy_n(policy, offsets, size + 1, raw(starts_));
    thrust::upper_bound(policy, offsets + 1, offsets + 1 + size, row_number(0), row_number(rows),
                        raw(ids_));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t rows() const { return ids_.size(); }
  [[nodiscard]] const std::int64_t* ids() const { return raw(ids_); }
  [[nodiscard]] const std::int64_t* starts() const { return raw(starts_); }
  [[nodiscard]] auto lengths() const { return by_row(segment_length{starts()}); }

  /// The element of `rows` at the start of each segment.
  template <class Iterator>
  [[nodiscard]] auto firsts(Iterator rows) const {
    return thrust::make_permutation_iterator(rows, starts());
  }

  /// The element of `rows` at the end of each segment.
  template <class Iterator>
  [[nodiscard]] auto lasts(Iterator rows) const {
    return thrust::make_permutation_iterator(rows, by_row(last_of_segment{starts()}));
  }

  /// Folds each segment of `values` into one element of `out`.
  template <class Values, class T, class Operation>
  void reduce(Values values, T* out, Operation operation) const {
    // Thrust's OpenMP system numbers the runs of one reduce_by_key with 32 bits.
    constexpr std::size_t batch = std::size_t{1} << 30;
    for (std::size_t id = 0; id < size_; id += batch) {
      const std::int64_t first = detail::fetch(policy_, starts() + id);
      const std::int64_t last = detail::fetch(policy_, starts() + std::min(size_, id + batch));
      thrust::reduce_by_key(policy_, ids() + first, ids() + last, values + first,
                            thrust::make_discard_iterator(), out + id,
                            thrust::equal_to<std::int64_t>(), operation);
    }
  }

 private:
  template <class Mark>
  std::size_t number_rows(Mark mark, std::size_t rows) {
    if (rows == 0) return 0;
    thrust::inclusive_scan(policy_, by_row(mark), detail::advanced(by_row(mark), rows), raw(ids_));
    return static_cast<std::size_t>(detail::fetch(policy_, ids() + rows - 1)) + 1;
  }

  Policy& policy_;
  temporary<std::int64_t, Policy> ids_;
  std::size_t size_;
  temporary<std::int64_t, Policy> starts_;
};

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
