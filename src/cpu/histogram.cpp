#include <kvtool/detail/fail.hpp>

#include "cpu/counters.hpp"
#include "cpu/operations.hpp"
#include "cpu/runs.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

template <class CodeAt>
column_table count_runs(const context& ctx, dtype key_type, std::size_t rows, CodeAt code_at) {
  const run_finder runs(ctx, rows, code_at);
  column_table result{column(key_type, runs.size()), column(dtype::i64, runs.size())};
  const key_writer<decltype(code_at(0))> keys(result.keys.bytes(), key_type);
  auto* counts = result.values.as<count_type>();
  runs.for_each([=](std::size_t run, std::size_t first, std::size_t last) {
    keys.put(run, code_at(first));
    counts[run] = static_cast<count_type>(last - first);
  });
  return result;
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

/// A window that holds every key, if a small one does. A sample rules most out without a full read.
std::optional<key_window> narrow_window(const context& ctx, column_view keys) {
  constexpr std::size_t sample_size = 64;
  const std::size_t most_bins = std::min(most_wide_bins, 2 * keys.size() + 256);
  const key_reader codes(keys);
  for (std::size_t i = 0; i < sample_size; ++i) {
    const std::uint64_t code = codes[sample_row(i, sample_size, keys.size())];
    if (std::max(code, codes[0]) - std::min(code, codes[0]) >= most_bins) return std::nullopt;
  }
  const auto [low, high] = range_of(ctx, keys);
  if (high - low >= most_bins) return std::nullopt;
  return key_window{low, high - low + 1};
}

}  // namespace

column_table histogram(const context& ctx, column_view keys, input_order order) {
  const auto descent = first_descent(ctx, keys);
  if (!descent) {
    ctx.note("sorted-runs");
    return with_codes(
        keys, [&](auto code_at) { return count_runs(ctx, keys.type(), keys.size(), code_at); });
  }
  if (order == input_order::sorted) fail_unsorted(*descent);
  if (const auto window = narrow_window(ctx, keys))
    return (window->bins <= ctx.thresholds.cpu_counters ? count_directly : count_wide_window)(
        ctx, keys, *window);
  return with_codes(keys, [&](auto code_at) {
    const auto sorted = sorted_items(ctx, keys.size(), code_at);
    return count_runs(ctx, keys.type(), keys.size(),
                      [codes = sorted.data()](std::size_t row) { return codes[row]; });
  });
}

}  // namespace kvtool::detail::cpu
