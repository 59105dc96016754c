// Comparing the keys of two columns of one type, numbers or strings.
#pragma once

#include <kvtool/detail/rules/bisect.hpp>

#include "columns/elements.hpp"

namespace kvtool::detail::stream {

/// Calls `work(key_at)`, where `key_at(column, row)` gives something that compares as the key does.
template <class Work>
decltype(auto) with_key_order(dtype type, Work work) {
  if (is_text(type))
    return work([](const column_view& keys, std::size_t row) { return keys.string_at(row); });
  if (is_half(type))
    return work([](const column_view& keys, std::size_t row) { return key_reader(keys)[row]; });
  return with_bits(type, [&]<class Bits>(Bits) {
    return work([codec = key_codec<Bits>(kind_of(type))](const column_view& keys, std::size_t row) {
      return codec.encode(load<Bits>(keys.bytes(), row));
    });
  });
}

inline column_view first_of(column_view keys) { return keys.slice(0, 1); }
inline column_view last_of(column_view keys) { return keys.slice(keys.size() - 1, 1); }

/// Each column has one key.
inline bool is_below(column_view a, column_view b) {
  return with_key_order(a.type(), [&](auto key_at) { return key_at(a, 0) < key_at(b, 0); });
}

/// How many of the ascending `keys` are at most the one key of `bound`.
inline std::size_t rows_up_to(column_view keys, column_view bound) {
  return partition_point<std::size_t>(
      0, keys.size(), [&](std::size_t row) { return !is_below(bound, keys.slice(row, 1)); });
}

/// How many of them are below it.
inline std::size_t rows_below(column_view keys, column_view bound) {
  return partition_point<std::size_t>(
      0, keys.size(), [&](std::size_t row) { return is_below(keys.slice(row, 1), bound); });
}

}  // namespace kvtool::detail::stream
