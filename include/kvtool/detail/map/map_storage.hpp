// The rows of a sorted_map and their search index. A change builds a new one and then swaps it in.
#pragma once

#include <kvtool/detail/pipeline/segments.hpp>
#include <kvtool/map_view.hpp>

#include <thrust/count.h>
#include <thrust/iterator/reverse_iterator.h>

#include <optional>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Key, class Code>
struct cut_segment {
  KVTOOL_HOST_DEVICE void operator()(std::int64_t number) const {
    const auto segment = static_cast<std::size_t>(number);
    const std::size_t rows = size / segment_count;
    floors[segment] = encode_key(keys[segment * rows]);
    const std::size_t end = segment + 1 == segment_count ? size : (segment + 1) * rows;
    segments[segment] = equal_parts<Code>(floors[segment], encode_key(keys[end - 1]), cells);
  }

  const Key* keys;
  std::size_t size;
  std::uint32_t segment_count;
  std::uint32_t cells;
  Code* floors;
  equal_parts<Code>* segments;
};

template <class Layout>
struct mark_cell_start {
  KVTOOL_HOST_DEVICE void operator()(std::int64_t row) const {
    const std::size_t cell = map.cell_of(encode_key(map.keys[row]));
    if (row == 0 || map.cell_of(encode_key(map.keys[row - 1])) != cell)
      starts[cell] = static_cast<std::size_t>(row);
  }

  Layout map;
  std::size_t* starts;
};

/// Whether a row is too far into its cell to be in the cell's line.
template <class Layout>
struct misses_line {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    constexpr int reach = Layout::line::size;
    return row >= reach &&
           map.cell_of(encode_key(map.keys[row])) == map.cell_of(encode_key(map.keys[row - reach]));
  }

  Layout map;
};

/// The line of a cell that starts at row `start`. A short cell's line runs on into later rows.
/// Every entry is a real row, so none is a sentinel.
template <class Layout>
struct make_line {
  KVTOOL_HOST_DEVICE typename Layout::line operator()(std::size_t start) const {
    typename Layout::line line;
    for (int i = 0; i < line.size; ++i) {
      const std::size_t row = start + i < map.size ? start + i : map.size - 1;
      line.codes[i] = encode_key(map.keys[row]);
      if constexpr (Layout::holds_values) {
        line.payloads[i] = map.values[row];
      } else {
        line.payloads[i] = row;
      }
    }
    return line;
  }

  Layout map;
};

template <class Key, class Value, class Policy, class Compare>
class map_storage {
  using layout = map_layout<Key, Value, Compare>;
  using code = typename layout::code;

 public:
  map_storage(const Policy& policy, std::size_t capacity, Compare less)
      : policy_(policy),
        keys_(policy_, capacity),
        values_(policy_, capacity),
        map_{raw(keys_), raw(values_), 0, {}, nullptr, nullptr, less} {
    require_countable<Policy>(capacity);
  }
  map_storage(const map_storage&) = delete;
  map_storage& operator=(const map_storage&) = delete;

  [[nodiscard]] Key* keys() { return raw(keys_); }
  [[nodiscard]] Value* values() { return raw(values_); }
  [[nodiscard]] const layout& map() const { return map_; }

  /// Call once, when the first `size` rows hold distinct keys in order.
  void seal(std::size_t size) {
    map_.size = size;
    if constexpr (layout::indexed) {
      if (size != 0) build_index();
    }
  }

 private:
  static constexpr std::size_t rows_per_cell = 2;
  static constexpr std::size_t most_cells = std::size_t{1} << 31;
  /// Their floors fit a few lines of L1.
  static constexpr std::uint32_t most_segments = 1024;
  static constexpr std::size_t least_segment_rows = 16;

  void build_index() {
    const std::size_t size = map_.size;
    std::size_t cells = std::min(most_cells, size / rows_per_cell + 1);
    map_.cell_of.whole = equal_parts<code>(encode_key(detail::fetch(policy_, map_.keys)),
                                           encode_key(detail::fetch(policy_, map_.keys + size - 1)),
                                           static_cast<std::uint32_t>(cells));
    // Random even keys miss their line 1 time in 26.
    const auto misses =
        thrust::count_if(policy_, row_number(0), row_number(size), misses_line<layout>{map_});
    if (static_cast<std::size_t>(misses) > size / 10 && size >= 2 * least_segment_rows)
      cells = cut_into_segments(cells);

    std::size_t* starts = raw(starts_.emplace(policy_, cells + 1));
    thrust::fill_n(policy_, starts, cells + 1, size);
    thrust::for_each(policy_, row_number(0), row_number(size),
                     mark_cell_start<layout>{map_, starts});
    const auto backwards = thrust::make_reverse_iterator(starts + cells + 1);
    thrust::inclusive_scan(policy_, backwards, detail::advanced(backwards, cells + 1), backwards,
                           thrust::minimum<std::size_t>());
    auto* lines = raw(lines_.emplace(policy_, cells));
    thrust::transform(policy_, starts, starts + cells, lines, make_line<layout>{map_});
    map_.starts = starts;
    map_.lines = lines;
  }

  /// Returns the new number of cells.
  std::size_t cut_into_segments(std::size_t cells) {
    std::uint32_t segment_count = most_segments;
    while (segment_count * least_segment_rows > map_.size) segment_count /= 2;
    const auto segment_cells = static_cast<std::uint32_t>(cells / segment_count);
    code* floors = raw(floors_.emplace(policy_, segment_count));
    equal_parts<code>* parts = raw(segments_.emplace(policy_, segment_count));
    thrust::for_each(
        policy_, row_number(0), row_number(segment_count),
        cut_segment<Key, code>{map_.keys, map_.size, segment_count, segment_cells, floors, parts});
    map_.cell_of = {{}, floors, parts, segment_count, segment_cells};
    return std::size_t{segment_count} * segment_cells;
  }

  // The arrays refer to the policy.
  Policy policy_;
  temporary<Key, Policy> keys_;
  temporary<Value, Policy> values_;
  std::optional<temporary<code, Policy>> floors_;
  std::optional<temporary<equal_parts<code>, Policy>> segments_;
  std::optional<temporary<std::size_t, Policy>> starts_;
  std::optional<temporary<typename layout::line, Policy>> lines_;
  layout map_;
};

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
