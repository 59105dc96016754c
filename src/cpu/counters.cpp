#include "cpu/counters.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Increments of one counter wait for each other, so small windows are counted in several copies.
constexpr std::size_t copies = 4;
constexpr std::size_t most_copied_bins = 2048;
/// No 32-bit counter can overflow within one round.
constexpr std::size_t round_rows = 0xFFFFFFFF;

template <class CodeAt>
void count_share(CodeAt code_at, share part, key_window window, std::size_t copy_stride,
                 std::uint32_t* counters) {
  const auto count = [&](std::size_t row, std::size_t copy) {
    // The counter after the last bin takes the keys outside.
    ++counters[copy * copy_stride +
               std::min<std::uint64_t>(code_at(row) - window.low, window.bins)];
  };
  std::size_t row = part.first;
  for (; row + copies <= part.last; row += copies) {
    for (std::size_t copy = 0; copy < copies; ++copy) count(row + copy, copy);
  }
  for (; row < part.last; ++row) count(row, 0);
}

}  // namespace

std::optional<key_window> narrow_window(const context& ctx, column_view keys,
                                        std::size_t most_bins) {
  if (sampled_range(keys.size(), 64, [codes = key_reader(keys)](std::size_t row) {
        return codes[row];
      }).span() >= most_bins)
    return std::nullopt;
  const code_range all = range_of(ctx, keys);
  if (all.span() >= most_bins) return std::nullopt;
  return key_window{all.low, all.span() + 1};
}

bool count_window(const context& ctx, column_view keys, key_window window, count_type* counts) {
  ctx.note("direct-counters");
  // Whole cache lines, so that no two threads share one.
  const std::size_t stride = divide_up(window.bins + 1, 16) * 16;
  const std::size_t per_worker = window.bins <= most_copied_bins ? copies : 1;
  const team workers(ctx, keys.size() / (1 + stride / ctx.thresholds.parallel_rows));
  const std::size_t tables = workers.size() * per_worker;
  const buffer<std::uint32_t> counters(tables * stride);
  std::fill_n(counts, window.bins, 0);
  bool any_outside = false;
  for (std::size_t first = 0; first < keys.size(); first += round_rows) {
    const column_view round = keys.slice(first, std::min(round_rows, keys.size() - first));
    with_codes(round, [&](auto code_at) {
      workers.split(round.size(), [&](share part) {
        std::uint32_t* mine = counters.data() + part.worker * per_worker * stride;
        std::fill_n(mine, per_worker * stride, 0);
        count_share(code_at, part, window, per_worker > 1 ? stride : 0, mine);
      });
    });
    workers.split(window.bins, [&](share part) {
      for (std::size_t table = 0; table < tables; ++table) {
        for (std::size_t bin = part.first; bin < part.last; ++bin)
          counts[bin] += counters[table * stride + bin];
      }
    });
    for (std::size_t table = 0; table < tables; ++table) {
      any_outside = any_outside || counters[table * stride + window.bins] != 0;
    }
  }
  return any_outside;
}

}  // namespace kvtool::detail::cpu
