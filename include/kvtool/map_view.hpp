// What a kernel or functor needs to search a sorted_map.
#pragma once

#include <kvtool/detail/rules/equal_parts.hpp>
#include <kvtool/detail/rules/key_bits.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/types.hpp>

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <cstddef>
#include <cstdint>

namespace kvtool {
namespace detail {

template <class Key>
using map_code_t = std::conditional_t<sizeof(Key) == 8, std::uint64_t, std::uint32_t>;

/// Four consecutive rows of a map, from the first one in a cell on. For 32-bit keys and values that
/// is one 32-byte sector, and it answers 24 searches in 25.
template <class Code, class Payload>
struct alignas(16) index_line {
  static constexpr int size = 4;
  Code codes[size];
  Payload payloads[size];
};

/// Gives each code a cell, in order. The keys are cut into segments of equally many, and each
/// segment's range into cells of equal width. Even keys need only one segment.
template <class Code>
struct cell_map {
  KVTOOL_HOST_DEVICE std::size_t operator()(Code code) const {
    if (segment_count == 1) return whole(code);
    std::uint32_t segment = 0;
    for (std::uint32_t step = segment_count / 2; step != 0; step /= 2) {
      if (floors[segment + step] <= code) segment += step;
    }
    return std::size_t{segment} * segment_cells + segments[segment](code);
  }

  equal_parts<Code> whole;
  const Code* floors = nullptr;
  const equal_parts<Code>* segments = nullptr;
  /// A power of two.
  std::uint32_t segment_count = 1;
  std::uint32_t segment_cells = 0;
};

template <class Key, class Value, class Compare>
struct map_layout {
  static constexpr bool indexed = is_numeric_v<Key> && is_default_order_v<Key, Compare>;
  /// Numbers are copied into the index. For other values it holds the row.
  static constexpr bool holds_values = is_numeric_v<Value>;
  using code = map_code_t<Key>;
  using line = index_line<code, std::conditional_t<holds_values, Value, std::size_t>>;

  const Key* keys = nullptr;
  const Value* values = nullptr;
  std::size_t size = 0;
  cell_map<code> cell_of;
  const line* lines = nullptr;
  /// Each cell's first row, then the size.
  const std::size_t* starts = nullptr;
  mutable Compare less;
};

}  // namespace detail

/// Small and copyable. It is valid until its map changes or is destroyed, in the code that can read
/// the map's memory: device code for a map on a GPU.
template <class Key, class Value, class Compare = key_less<Key>>
class map_view {
  using layout = detail::map_layout<Key, Value, Compare>;

 public:
  map_view() = default;
  KVTOOL_HOST_DEVICE explicit map_view(const layout& map) : map_(map) {}

  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t size() const { return map_.size; }

  /// Sets `value` and returns true if the map has `key`.
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool try_find(const Key& key, Value& value) const {
    std::size_t low = 0;
    std::size_t high = map_.size;
    if constexpr (layout::indexed) {
      if (map_.size == 0) return false;
      const typename layout::code code = detail::encode_key(key);
      const std::size_t cell = map_.cell_of(code);
      const typename layout::line line = map_.lines[cell];
      auto payload = line.payloads[0];
      bool found = false;
      for (int i = 0; i < line.size; ++i) {
        if (line.codes[i] == code) payload = line.payloads[i];
        found |= line.codes[i] == code;
      }
      if (found) value = value_of(payload);
      if (code <= line.codes[line.size - 1]) return found;
      low = map_.starts[cell] + line.size;
      high = map_.starts[cell + 1];
      if (low >= high) return false;
    }
    const std::size_t row = search(key, low, high);
    if (row == high || map_.less(key, map_.keys[row])) return false;
    value = map_.values[row];
    return true;
  }

  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE Value find(const Key& key, Value fallback = {}) const {
    try_find(key, fallback);
    return fallback;
  }

  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE bool contains(const Key& key) const {
    Value ignored{};
    return try_find(key, ignored);
  }

  /// The first row whose key is not below `key`.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t lower_bound(const Key& key) const {
    if constexpr (layout::indexed) {
      if (map_.size == 0) return 0;
      const std::size_t cell = map_.cell_of(detail::encode_key(key));
      return search(key, map_.starts[cell], map_.starts[cell + 1]);
    } else {
      return search(key, 0, map_.size);
    }
  }

 private:
  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t search(const Key& key, std::size_t low,
                                                      std::size_t high) const {
    const Key* keys = map_.keys;
    return thrust::lower_bound(thrust::seq, keys + low, keys + high, key, map_.less) - keys;
  }

  KVTOOL_ANY_SPACE
  template <class Payload>
  [[nodiscard]] KVTOOL_HOST_DEVICE Value value_of(Payload payload) const {
    if constexpr (layout::holds_values) {
      return payload;
    } else {
      return map_.values[payload];
    }
  }

  layout map_;
};

}  // namespace kvtool
