#include "cpu/counters.hpp"
#include "cpu/frequent_keys.hpp"
#include "cpu/operations.hpp"
#include "cpu/runs.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

template <class CodeAt>
column_table count_runs(const context& ctx, dtype key_type, std::size_t rows, CodeAt code_at) {
  const run_finder runs(ctx, rows, changes_of(code_at));
  column_table result{column(key_type, runs.size()), column(dtype::i64, runs.size())};
  const key_writer<decltype(code_at(0))> keys(result.keys.bytes(), key_type);
  auto* counts = result.values.as<count_type>();
  runs.for_each([=](std::size_t run, std::size_t first, std::size_t last) {
    keys.put(run, code_at(first));
    counts[run] = static_cast<count_type>(last - first);
  });
  return result;
}

template <class CodeAt>
column_table count_sorted(const context& ctx, dtype key_type, std::size_t rows, CodeAt code_at) {
  const auto sorted = sorted_items(ctx, rows, code_at);
  return count_runs(ctx, key_type, rows,
                    [codes = sorted.data()](std::size_t row) { return codes[row]; });
}

column_table count_directly(const context& ctx, column_view keys, key_window window) {
  column_table result{column(keys.type(), window.bins), column(dtype::i64, window.bins)};
  auto* counts = result.values.as<count_type>();
  count_window(ctx, keys, window, counts);
  std::size_t rows = 0;
  with_word(keys.type(), [&]<class Code>(Code) {
    const key_writer<Code> distinct(result.keys.bytes(), keys.type());
    for (std::size_t bin = 0; bin < window.bins; ++bin) {
      if (counts[bin] == 0) continue;
      distinct.put(rows, static_cast<Code>(window.low + bin));
      counts[rows++] = counts[bin];
    }
  });
  result.keys.resize(rows);
  result.values.resize(rows);
  return result;
}

column_table count_frequent(const context& ctx, column_view keys, const frequent_keys& frequent) {
  // They keep the tables of two threads out of one cache line.
  constexpr std::size_t spare_counters = 16;
  const team workers(ctx, keys.size());
  std::vector<std::vector<count_type>> counters(
      workers.size(), std::vector<count_type>(frequent.size() + 1 + spare_counters));
  const buffer<coded_pair> rest = frequent.sieve(workers, keys, {}, [&](const slotted_rows& rows) {
    count_type* mine = counters[rows.worker].data();
    for (const std::uint32_t slot : rows.slots) ++mine[slot];
  });
  column_table result = with_word(keys.type(), [&]<class Code>(Code) {
    return count_sorted(ctx, keys.type(), rest.size(), [items = rest.data()](std::size_t row) {
      return static_cast<Code>(items[row].code);
    });
  });
  auto* counts = result.values.as<count_type>();
  frequent.find_in(result.keys, [&](std::size_t slot, std::size_t row) {
    counts[row] = 0;
    for (const std::vector<count_type>& table : counters) counts[row] += table[slot];
  });
  return result;
}

}  // namespace

column_table histogram(const context& ctx, column_view keys, input_order order) {
  if (ascends(ctx, keys, order)) {
    ctx.note("sorted-runs");
    return with_codes(
        keys, [&](auto code_at) { return count_runs(ctx, keys.type(), keys.size(), code_at); });
  }
  if (const auto window = narrow_window(ctx, keys, std::min(most_wide_bins, 2 * keys.size() + 256)))
    return (window->bins <= ctx.thresholds.cpu_counters ? count_directly : count_wide_window)(
        ctx, keys, *window);
  if (const auto frequent = frequent_keys::sampled(ctx, keys))
    return count_frequent(ctx, keys, *frequent);
  return with_codes(
      keys, [&](auto code_at) { return count_sorted(ctx, keys.type(), keys.size(), code_at); });
}

}  // namespace kvtool::detail::cpu
