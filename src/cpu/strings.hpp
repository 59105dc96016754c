// Strings in order, with equal ones together.
#pragma once

#include "columns/build_strings.hpp"
#include "cpu/runs.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

/// Each payload is a row of `strings`. A code is 1 where a new string starts, and otherwise 0.
buffer<coded_pair> sorted_rows(const context& ctx, column_view strings);

/// One row for each group of `sorted`, whose number goes to `inverse[payload]` unless that is null.
/// `string_of` turns a payload into its string.
template <class StringOf>
column_table count_groups(const context& ctx, const buffer<coded_pair>& sorted, StringOf string_of,
                          std::int64_t* inverse = nullptr) {
  const coded_pair* items = sorted.data();
  const run_finder runs(ctx, sorted.size(), [items](std::size_t i) { return items[i].code != 0; });
  column counts(dtype::i64, runs.size());
  const buffer<std::uint64_t> examples(runs.size());
  runs.for_each(
      [&, out = counts.as<count_type>()](std::size_t group, std::size_t first, std::size_t last) {
        out[group] = static_cast<count_type>(last - first);
        examples[group] = items[first].payload;
        for (std::size_t i = first; inverse != nullptr && i < last; ++i)
          inverse[items[i].payload] = static_cast<std::int64_t>(group);
      });
  return {
      collect_strings(runs.size(), [&](std::size_t group) { return string_of(examples[group]); }),
      std::move(counts)};
}

}  // namespace kvtool::detail::cpu
