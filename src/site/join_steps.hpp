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
    const std::size_t row =
        partition_point(std::size_t{0}, size, [&](std::size_t at) { return order(at, query) < 0; });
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

// The sources of a join's pairs are the left rows and, in an outer join, the right ones after them.

/// A left row's partners: none, the row of its only one, or a group of several.
struct partner_code {
  static constexpr std::int64_t none = -1;
  /// It is its own inverse.
  KVTOOL_HOST_DEVICE static std::int64_t of_several(std::int64_t number) { return -2 - number; }
};

/// For each group of right rows. Most joins are with unique keys, which then need no further read.
struct code_partners {
  KVTOOL_HOST_DEVICE void operator()(std::size_t group) const {
    codes[group] = offsets[group + 1] - offsets[group] == 1
                       ? static_cast<std::int64_t>(members[offsets[group]])
                       : partner_code::of_several(static_cast<std::int64_t>(group));
  }

  const std::uint64_t* offsets;
  read_cells members;
  std::int64_t* codes;
};

/// For each left row, whether or not it counts.
struct count_partners {
  KVTOOL_HOST_DEVICE void operator()(std::size_t row) const {
    const bool counts = row < rows_in(left_rows);
    const std::int64_t code = counts ? partners[row] : partner_code::none;
    if (code >= partner_code::none) {
      pairs[row] = code != partner_code::none || (counts && keeps_lone_rows) ? 1 : 0;
      if (code != partner_code::none) matched.put(static_cast<std::size_t>(code), 1);
      return;
    }
    const std::uint64_t* bounds = offsets + partner_code::of_several(code);
    const std::uint64_t first = bounds[0];
    pairs[row] = bounds[1] - first;
    partners[row] = partner_code::of_several(static_cast<std::int64_t>(first));
    if (matched.bytes != nullptr) matched.put(members[first], 1);
  }

  extent left_rows;
  /// A group is replaced with the place of its first member.
  std::int64_t* partners;
  const std::uint64_t* offsets;
  read_cells members;
  bool keeps_lone_rows;
  /// A flag for each right row, of which a group's first member has the group's.
  cells matched;
  std::uint64_t* pairs;
};

/// For each right row, whether or not it counts.
struct count_unmatched {
  KVTOOL_HOST_DEVICE void operator()(std::size_t row) const {
    pairs[row] = row < rows_in(right_rows) && matched[members[offsets[group_of[row]]]] == 0 ? 1 : 0;
  }

  extent right_rows;
  read_cells group_of;
  const std::uint64_t* offsets;
  read_cells members;
  cells matched;
  std::uint64_t* pairs;
};

/// For each pair.
struct pair_rows {
  KVTOOL_HOST_DEVICE void operator()(std::size_t pair) const {
    const std::size_t source = sources.group_at(pair);
    const bool is_left = source < left_rows;
    std::int64_t row = is_left ? partners[source] : static_cast<std::int64_t>(source - left_rows);
    if (row < partner_code::none) {
      row = static_cast<std::int64_t>(
          sources.members[partner_code::of_several(row) + (pair - sources.offsets[source])]);
    }
    left[pair] = is_left ? static_cast<std::int64_t>(source) : -1;
    right[pair] = row;
  }

  std::size_t left_rows;
  const std::int64_t* partners;
  /// Each source's first pair, and the right rows in their groups' order.
  arranged_rows sources;
  std::int64_t* left;
  std::int64_t* right;
};

}  // namespace kvtool::detail::steps
