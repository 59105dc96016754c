// Strings in order, with equal ones together.
#pragma once

#include "columns/build_strings.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

/// Each payload is a row of `strings`. A code is 1 where a new string starts, and otherwise 0.
buffer<coded_pair> sorted_rows(const context& ctx, column_view strings);

/// `count_strings`, with no look for frequent ones.
column_table count_by_sorting(const context& ctx, column_view strings);

/// The positions of the items whose code is 1, and then their number.
buffer<std::size_t> group_starts(const context& ctx, const buffer<coded_pair>& sorted);

/// One row for each group of `sorted`. `string_of` turns a payload into its string.
template <class StringOf>
column_table count_groups(const context& ctx, const buffer<coded_pair>& sorted,
                          StringOf string_of) {
  const buffer<std::size_t> starts = group_starts(ctx, sorted);
  const std::size_t groups = starts.size() - 1;
  column counts(dtype::i64, groups);
  parallel_rows(groups, [&, out = counts.as<count_type>()](std::size_t group) {
    out[group] = static_cast<count_type>(starts[group + 1] - starts[group]);
  });
  return {collect_strings(
              groups, [&](std::size_t group) { return string_of(sorted[starts[group]].payload); }),
          std::move(counts)};
}

}  // namespace kvtool::detail::cpu
