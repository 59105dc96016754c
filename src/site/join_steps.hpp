// The steps of a look-up and of a join.
#pragma once

#include "site/step_parts.hpp"

namespace kvtool::detail::steps {

/// A part of a key, of any type. Strings are read only on the host.
struct compared_part {
  compared_part() = default;
  explicit compared_part(const key_part& part)
      : values(part.elements), offsets(part.elements.offsets()), stride(part.stride) {}

  [[nodiscard]] KVTOOL_HOST_DEVICE value_reader row(std::size_t number) const {
    value_reader own = values;
    own.bytes += number * stride;
    return own;
  }
  [[nodiscard]] std::string_view string(std::size_t number) const {
    return {reinterpret_cast<const char*>(values.bytes) + offsets[number],
            static_cast<std::size_t>(offsets[number + 1] - offsets[number])};
  }

  value_reader values;
  const std::int64_t* offsets = nullptr;
  std::size_t stride = 0;
};

/// For each query, bisects a sorted table whose keys were not made codes, which would read them
/// all.
struct find_row {
  static constexpr std::size_t most_parts = 16;

  /// Below zero if the table's row comes before the query, and zero if they are equal.
  [[nodiscard]] KVTOOL_HOST_DEVICE int order(std::size_t row, std::size_t query) const {
    const auto sign = [](auto a, auto b) { return a < b ? -1 : b < a ? 1 : 0; };
    int side = 0;
    for (std::size_t part = 0; part < parts && side == 0; ++part) {
#if !defined(__CUDA_ARCH__)
      if (table[part].values.type == dtype::str) {
        side = table[part].string(row).compare(queries[part].string(query));
        continue;
      }
#endif
      const value_reader a = table[part].row(row);
      const value_reader b = queries[part].row(query);
      for (std::size_t i = 0; i < widths[part] && side == 0; ++i) {
        side = is_float(a.type) || is_float(b.type)
                   ? sign(encode_key(a.number(i)), encode_key(b.number(i)))
                   : sign(a.integer(i), b.integer(i));
      }
    }
    return side;
  }

  KVTOOL_HOST_DEVICE void operator()(std::size_t query) const {
    const std::size_t size = rows_in(table_rows);
    const std::size_t row = first_not(size, [&](std::size_t at) { return order(at, query) < 0; });
    const bool is_there = row != size && order(row, query) == 0;
    rows.put(query, is_there ? row : ~std::uint64_t{0});
    found.put(query, is_there ? 1 : 0);
  }

  extent table_rows;
  cells rows;
  cells found;
  std::size_t parts;
  compared_part table[most_parts] = {};
  compared_part queries[most_parts] = {};
  std::size_t widths[most_parts] = {};
};

/// The sources of a join's pairs are the left rows and, in an outer join, the right ones after
/// them.
struct pair_sources {
  KVTOOL_HOST_DEVICE void put(std::size_t source, std::uint64_t pairs) const {
    numbers[source] = source;
    counts[source] = pairs;
    starts[source] = pairs;
  }

  std::uint64_t* numbers;
  std::uint64_t* counts;
  /// Once scanned, each source's first pair.
  std::uint64_t* starts;
};

/// For each left row, whether or not it counts.
struct count_partners {
  KVTOOL_HOST_DEVICE void operator()(std::size_t row) const {
    if (row >= rows_in(left_rows)) return sources.put(row, 0);
    const std::int64_t group = group_of[row];
    if (group < 0) return sources.put(row, keeps_lone_rows ? 1 : 0);
    sources.put(row, offsets[group + 1] - offsets[group]);
    matched.put(static_cast<std::size_t>(group), 1);
  }

  extent left_rows;
  const std::int64_t* group_of;
  const std::uint64_t* offsets;
  bool keeps_lone_rows;
  /// A flag for each group of right rows.
  cells matched;
  pair_sources sources;
};

/// For each right row, whether or not it counts.
struct count_unmatched {
  KVTOOL_HOST_DEVICE void operator()(std::size_t row) const {
    const bool is_lone = row < rows_in(right_rows) && matched[group_of[row]] == 0;
    sources.put(first_source + row, is_lone ? 1 : 0);
  }

  extent right_rows;
  read_cells group_of;
  cells matched;
  std::size_t first_source;
  pair_sources sources;
};

/// For each pair, whose element of `left` is its source so far.
struct pair_rows {
  KVTOOL_HOST_DEVICE void operator()(std::size_t pair) const {
    const std::int64_t source = left[pair];
    if (source >= left_rows) {
      left[pair] = -1;
      right[pair] = source - left_rows;
    } else if (const std::int64_t group = group_of[source]; group < 0) {
      right[pair] = -1;
    } else {
      right[pair] = static_cast<std::int64_t>(
          partners.members[partners.offsets[group] + (pair - starts[source])]);
    }
  }

  std::int64_t left_rows;
  const std::int64_t* group_of;
  arranged_rows partners;
  const std::uint64_t* starts;
  std::int64_t* left;
  std::int64_t* right;
};

}  // namespace kvtool::detail::steps
