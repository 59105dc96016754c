#include "cpu/strings.hpp"

#include <kvtool/detail/fail.hpp>

#include "cpu/operations.hpp"
#include "cpu/string_sort.hpp"

namespace kvtool::detail::cpu {
namespace {

column_table count_rows(const context& ctx, const buffer<coded_pair>& sorted, column_view strings) {
  return count_groups(ctx, sorted, [strings](std::size_t row) { return strings.string_at(row); });
}

}  // namespace

buffer<coded_pair> sorted_rows(const context& ctx, column_view strings) {
  buffer<coded_pair> items(strings.size());
  if (strings.empty()) return items;
  parallel_rows(items.size(), [&](std::size_t row) { items[row] = {row, 0}; });
  const auto* offsets = reinterpret_cast<const std::uint64_t*>(strings.offsets());
  const char_buffer text{reinterpret_cast<const char*>(strings.bytes()), offsets[strings.size()]};
  string_sorter(ctx, text, [offsets](std::size_t row) {
    return string_span{offsets[row], offsets[row + 1] - offsets[row]};
  }).sort(items);
  return items;
}

buffer<std::size_t> group_starts(const context& ctx, const buffer<coded_pair>& sorted) {
  const team workers(ctx, sorted.size());
  auto firsts = workers.collect(sorted.size(), [&](share part) {
    std::size_t groups = 0;
    for (std::size_t i = part.first; i < part.last; ++i) groups += sorted[i].code;
    return groups;
  });
  to_offsets(firsts);
  buffer<std::size_t> starts(firsts.back() + 1);
  workers.split(sorted.size(), [&](share part) {
    for (std::size_t i = part.first, group = firsts[part.worker]; group < firsts[part.worker + 1];
         ++i) {
      starts[group] = i;
      group += sorted[i].code;
    }
  });
  starts[firsts.back()] = sorted.size();
  return starts;
}

column_table count_by_sorting(const context& ctx, column_view strings) {
  return count_rows(ctx, sorted_rows(ctx, strings), strings);
}

column_table count_sorted_strings(const context& ctx, column_view strings) {
  ctx.note("sorted-runs");
  const buffer<coded_pair> items(strings.size());
  parallel_rows(items.size(), [&](std::size_t row) {
    const int order = row == 0 ? 1 : strings.string_at(row).compare(strings.string_at(row - 1));
    if (order < 0) fail_unsorted(row);
    items[row] = {row, order != 0};
  });
  return count_rows(ctx, items, strings);
}

column_table encode_strings(const context& ctx, column_view strings) {
  const buffer<coded_pair> sorted = sorted_rows(ctx, strings);
  const buffer<std::size_t> starts = group_starts(ctx, sorted);
  const std::size_t groups = starts.size() - 1;
  column codes(dtype::i64, strings.size());
  parallel_rows(groups, [&, out = codes.as<std::int64_t>()](std::size_t group) {
    for (std::size_t i = starts[group]; i < starts[group + 1]; ++i)
      out[sorted[i].payload] = static_cast<std::int64_t>(group);
  });
  return {collect_strings(
              groups,
              [&](std::size_t group) { return strings.string_at(sorted[starts[group]].payload); }),
          std::move(codes)};
}

}  // namespace kvtool::detail::cpu
