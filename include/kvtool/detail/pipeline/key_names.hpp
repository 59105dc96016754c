// Reading one element back, and a key as an error message names it.
#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/key_fields.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>

#include <thrust/copy.h>

#include <string>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// One element, read on the policy's own stream.
template <class Policy, class Iterator>
value_t<Iterator> fetch([[maybe_unused]] Policy& policy, Iterator element) {
  if constexpr (!is_cuda_v<Policy>) {
    return *element;
  } else if constexpr (!std::is_pointer_v<Iterator>) {
    temporary<value_t<Iterator>, Policy> staged(policy, 1);
    thrust::copy_n(policy, element, 1, raw(staged));
    return detail::fetch(policy, raw(staged));
  } else {
    value_t<Iterator> value{};
#if KVTOOL_THRUST_CUDA
    const cudaStream_t stream = thrust::cuda_cub::stream(policy);
    cudaError_t status = cudaMemcpyAsync(&value, element, sizeof(value), cudaMemcpyDefault, stream);
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    if (status != cudaSuccess) throw device_error(cudaGetErrorString(status));
#endif
    return value;
  }
}

/// Eight columns, of which each may be a 128-bit integer and so count twice.
inline constexpr std::size_t most_key_columns = 16;

/// How many of the engine's columns make a key. It is more than the engine takes if a field is of
/// a type that it does not know.
template <class Key, std::size_t Field = 0>
constexpr std::size_t count_columns() {
  if constexpr (field_count_v<Key> == 0) {
    return has_dtype_v<Key> ? 1 : is_wide_v<Key> ? 2 : most_key_columns + 1;
  } else if constexpr (Field < field_count_v<Key>) {
    return count_columns<field_t<Field, Key>>() + count_columns<Key, Field + 1>();
  } else {
    return 0;
  }
}

template <class Key>
inline constexpr bool is_built_in_key_v = count_columns<Key>() <= most_key_columns;

template <std::size_t Field = 0, class Key>
std::string spell_key(const Key& key) {
  if constexpr (has_dtype_v<Key>) {
    return describe(column_view(&key, 1), 0);
  } else if constexpr (std::is_same_v<Key, wide_int>) {
    return describe(key);
  } else if constexpr (std::is_same_v<Key, wide_uint>) {
    std::string text = key < 10 ? std::string() : describe(static_cast<wide_int>(key / 10));
    return text += static_cast<char>('0' + key % 10);
  } else {
    std::string text = Field == 0 ? "(" : ", ";
    text += spell_key(field_of<Field>(key));
    if constexpr (is_row_v<Key>) {
      if (Field + 1 == key.width) return text + ")";
    }
    if constexpr (Field + 1 < field_count_v<Key>) {
      return text + spell_key<Field + 1>(key);
    } else {
      return text + ")";
    }
  }
}

/// For what has no key that could be spelled.
struct row_names {
  std::string operator()(std::size_t row) const {
    return std::string("number ").append(std::to_string(row + 1));
  }
};

/// Gives the name of the key in a row. Nothing is read, or compiled, until it is called.
template <class Policy, class Keys>
auto names_of([[maybe_unused]] Policy& policy, [[maybe_unused]] Keys keys) {
  if constexpr (is_built_in_key_v<value_t<Keys>>) {
    return [&policy, keys](auto row) -> std::string {
      return spell_key(detail::fetch(policy, detail::advanced(keys, row)));
    };
  } else {
    return row_names();
  }
}

/// The same for the cells of rows of `width` columns.
template <class Names>
auto cell_names(Names names, std::size_t width) {
  return [names, width](auto cell) -> std::string { return names(cell / width); };
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
