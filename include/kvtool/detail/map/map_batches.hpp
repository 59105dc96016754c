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

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
