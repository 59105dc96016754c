// What a sorted_map does to each row of a batch.
#pragma once

#include <kvtool/detail/map/map_storage.hpp>
#include <kvtool/detail/pipeline/reduce.hpp>

#include <thrust/binary_search.h>
#include <thrust/iterator/zip_iterator.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class View, class Key, class Value>
struct find_or {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Value operator()(const Key& key) const { return view.find(key, fallback); }

  View view;
  Value fallback;
};

template <class View, class Key, class Value>
struct find_and_flag {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE thrust::tuple<Value, bool> operator()(const Key& key) const {
    Value value{};
    const bool found = view.try_find(key, value);
    return {value, found};
  }

  View view;
};

template <class View, class Key>
struct is_in {
  KVTOOL_HOST_DEVICE bool operator()(const Key& key) const { return view.contains(key); }

  View view;
};

template <class View, class Key>
struct row_of_key {
  KVTOOL_HOST_DEVICE std::size_t operator()(std::int64_t /*row*/) const {
    return view.lower_bound(key);
  }

  View view;
  Key key;
};

/// Whether a row of sorted keys is the first, or the last, with its key.
template <class Key, class Compare>
struct is_run_edge {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    const std::int64_t later = last ? row + 1 : row;
    return later == 0 || later == rows || less(keys[later - 1], keys[later]);
  }

  const Key* keys;
  std::int64_t rows;
  bool last;
  mutable Compare less;
};

template <class Key, class Compare>
struct is_absent_from {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(const Key& key) const {
    return !thrust::binary_search(thrust::seq, sorted, sorted + rows, key, less);
  }

  const Key* sorted;
  std::size_t rows;
  mutable Compare less;
};

template <class View, class Key, class Value, class Operation>
struct fold_into_existing {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Value operator()(const Key& key, const Value& added) const {
    Value existing{};
    return view.try_find(key, existing) ? Value(operation(existing, added)) : added;
  }

  View view;
  mutable Operation operation;
};

template <class A, class B>
auto zip(A a, B b) {
  return thrust::make_zip_iterator(thrust::make_tuple(a, b));
}

/// Sorts a batch, and writes the first or the last row of each key. Returns how many that is.
template <class Policy, class Keys, class Values, class Key, class Value, class Compare>
std::size_t one_row_per_key(Policy& policy, Keys keys, std::size_t rows, Values values,
                            bool keep_last, Key* keys_out, Value* values_out, Compare less) {
  temporary<Key, Policy> sorted_keys(policy, rows);
  temporary<Value, Policy> sorted_values(policy, rows);
  copy_keys(policy, keys, rows, raw(sorted_keys));
  thrust::copy_n(policy, values, rows, raw(sorted_values));
  detail::sort_pairs(policy, raw(sorted_keys), rows, raw(sorted_values),
                     sort_order<Policy, Key>(less));
  const auto sorted = detail::zip(raw(sorted_keys), raw(sorted_values));
  const auto out = detail::zip(keys_out, values_out);
  return rows_between(
      out,
      thrust::copy_if(policy, sorted, detail::advanced(sorted, rows), row_number(0), out,
                      is_run_edge<Key, Compare>{raw(sorted_keys), static_cast<std::int64_t>(rows),
                                                keep_last, less}));
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
