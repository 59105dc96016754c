#include "cpu/strings.hpp"

#include <kvtool/detail/rules/bisect.hpp>

#include "columns/select_rows.hpp"
#include "cpu/key_dictionary.hpp"
#include "cpu/operations.hpp"
#include "cpu/string_sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// A sample that turns out to be of no use costs this share of the sort at most.
constexpr std::size_t rows_per_sampled_string = 64;
/// The strings that repeat among so many, and their cells, stay in the second-level cache.
constexpr std::size_t most_sampled_strings = 16384;
constexpr std::size_t cells_per_sampled_string = 8;

auto string_in(column_view strings) {
  return [strings](std::size_t row) { return strings.string_at(row); };
}

column_table count_by_sorting(const context& ctx, column_view strings) {
  return count_groups(ctx, sorted_rows(ctx, strings), string_in(strings));
}

column_table count_neighbours(const context& ctx, column_view strings) {
  ctx.note("sorted-runs");
  const buffer<coded_pair> items(strings.size());
  parallel_rows(items.size(), [&](std::size_t row) {
    const int order = row == 0 ? 1 : strings.string_at(row).compare(strings.string_at(row - 1));
    if (order < 0) fail_unsorted(row);
    items[row] = {row, order != 0};
  });
  return count_groups(ctx, items, string_in(strings));
}

/// The frequent strings are counted where they lie, and only the other rows are sorted.
column_table count_with(const context& ctx, column_view strings, const key_dictionary& frequent) {
  ctx.note("dictionary");
  const team workers(ctx, strings.size());
  batch rest(workers.size());
  const auto tables = workers.collect(strings.size(), [&](share part) {
    const column_view own = strings.slice(part.first, part.last - part.first);
    const buffer<std::uint32_t> places(own.size());
    frequent.find(own, places.data());
    std::vector<count_type> counts(frequent.size() + 1);
    for (const std::uint32_t place : std::span(places.data(), own.size())) ++counts[place];
    const auto misses = [&](std::size_t row) { return places[row] == frequent.size(); };
    rest[part.worker] = gather(own, rows_where(own.size(), misses));
    return counts;
  });
  // One more of each entry keeps its place in the result.
  rest.emplace_back(frequent.keys());
  const column others = concatenate(view_of(std::exchange(rest, {})));
  column_table result = count_by_sorting(ctx, others);
  for (std::size_t place = 0; place < frequent.size(); ++place) {
    const auto row = partition_point<std::size_t>(0, result.keys.size(), [&](std::size_t i) {
      return result.keys.string_at(i) < frequent.keys().string_at(place);
    });
    count_type& count = --result.values.as<count_type>()[row];
    for (const std::vector<count_type>& table : tables) count += table[place];
  }
  return result;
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

column_table count_strings(const context& ctx, column_view strings, input_order order) {
  if (order == input_order::sorted) return count_neighbours(ctx, strings);
  std::vector<std::int64_t> rows(
      std::min(strings.size() / rows_per_sampled_string, most_sampled_strings));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<std::int64_t>(sample_row(i, rows.size(), strings.size()));
  const column_table sample = count_by_sorting({ctx.thresholds}, gather(strings, rows));
  const auto* times = sample.values.as<count_type>();
  const auto repeated = rows_where(sample.keys.size(), [&](std::size_t i) { return times[i] > 1; });
  // A row that misses costs a search and a copy on top of its sort.
  if (4 * (sample.keys.size() - repeated.size()) >= rows.size())
    return count_by_sorting(ctx, strings);
  const key_dictionary frequent(gather(sample.keys, repeated),
                                cells_per_sampled_string * rows.size());
  return 4 * frequent.ties() > frequent.size() ? count_by_sorting(ctx, strings)
                                               : count_with(ctx, strings, frequent);
}

column_table encode_strings(const context& ctx, column_view strings) {
  const buffer<coded_pair> sorted = sorted_rows(ctx, strings);
  column codes(dtype::i64, strings.size());
  return {count_groups(ctx, sorted, string_in(strings), codes.as<std::int64_t>()).keys,
          std::move(codes)};
}

}  // namespace kvtool::detail::cpu
