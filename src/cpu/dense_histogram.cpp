#include <kvtool/detail/fail.hpp>

#include "columns/dense_rows.hpp"
#include "cpu/counters.hpp"
#include "cpu/operations.hpp"

namespace kvtool::detail::cpu {
namespace {

std::uint64_t reach_of(column_view keys, std::size_t row, wide_int min) {
  return with_type(keys.type(), [&]<class Key>(Key) {
    return bins_to_reach(load<Key>(keys.bytes(), row), min);
  });
}

}  // namespace

std::uint64_t bins_needed(const context& ctx, column_view keys, wide_int min) {
  if (keys.empty()) return 0;
  if (is_float(keys.type())) {
    return std::ranges::max(team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      std::uint64_t most = 0;
      for (std::size_t row = part.first; row < part.last; ++row)
        most = std::max(most, reach_of(keys, row, min));
      return most;
    }));
  }
  const std::uint64_t high = range_of(ctx, keys).high;
  return with_type(keys.type(), [&]<class Key>(Key) {
    return bins_to_reach(decode_key<Key>(static_cast<bits_t<sizeof(Key)>>(high)), min);
  });
}

column dense_histogram(const context& ctx, column_view keys, const bin_rule& rule) {
  const wide_int min = rule.min;
  const std::size_t bins = rule.bins;
  column dense(dtype::i64, bins);
  bool any_outside = false;
  if (is_integer(keys.type()) && bins <= ctx.thresholds.cpu_counters) {
    const dense_window reachable = reachable_bins(static_cast<int>(8 * size_of(keys.type())),
                                                  is_signed_integer(keys.type()), min, bins);
    std::fill_n(dense.as<count_type>(), bins, 0);
    any_outside =
        count_window(ctx, keys, reachable.window, dense.as<count_type>() + reachable.first_bin);
  } else {
    clear_totals(dense);
    any_outside = spread_totals(view_of(histogram(ctx, keys, input_order::any)), min, dense);
  }
  if (any_outside && !rule.drop_outside) {
    std::size_t row = 0;
    while (reach_of(keys, row, min) - 1 < bins) ++row;
    fail_outside_bins(describe(keys, row), min, bins);
  }
  return dense;
}

}  // namespace kvtool::detail::cpu
