// The host calls that are a few steps over the basic ones, and so run on either backend.
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host_merge.hpp>

#include <algorithm>

#include "columns/bin_numbers.hpp"
#include "columns/convert.hpp"
#include "columns/dense_rows.hpp"
#include "columns/dtypes.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::host {

using detail::as_rows;
using detail::gather;
using detail::row_numbers;

namespace {

/// Sums by key, where a key that the caller will drop cannot overflow. `kept_rows` gives the rows
/// of the other keys, and is asked only after an overflow, which is rare.
template <class KeptRows>
column_table sums_of_kept(table_view rows, input_order order, execution how, KeptRows kept_rows) {
  try {
    return reduce(rows, reduce_op::sum, order, how);
  } catch (const overflow_error&) {
    const std::vector<std::int64_t> kept = kept_rows();
    if (kept.size() == rows.keys.size()) throw;
    return reduce({gather(rows.keys, kept), gather(rows.values, kept)}, reduce_op::sum, order, how);
  }
}

template <class Test>
std::vector<std::int64_t> rows_where(std::size_t rows, Test is_kept) {
  std::vector<std::int64_t> kept;
  for (std::size_t row = 0; row < rows; ++row) {
    if (is_kept(row)) kept.push_back(static_cast<std::int64_t>(row));
  }
  return kept;
}

std::vector<std::int64_t> rows_with_bins(column_view keys, const dense_options& options) {
  const detail::converted wide = detail::computable(keys);
  return detail::with_type(wide.view().type(), [&]<class Key>(Key) {
    return rows_where(keys.size(), [&, all = wide.view().as<Key>()](std::size_t row) {
      const std::uint64_t reach = detail::bins_to_reach(all[row], options.min.value());
      return !options.drop_outside || (reach != 0 && reach <= options.bins.value_or(reach));
    });
  });
}

column checked_bin_numbers(column_view values, const equal_bins& range) {
  detail::require_numbers(values, "values with bins");
  detail::require_valid(range, detail::arithmetic_type(values.type()) == dtype::f32);
  return detail::bin_numbers(values, range);
}

}  // namespace

lookup_result<column, column> lookup(table_view source, column_view keys, execution how) {
  return detail::traced_call("host::lookup", [&]() -> lookup_result<column, column> {
    detail::require_same_size(source.keys.size(), source.values.size());
    constexpr std::int64_t absent = -1;
    const column rows =
        expand_by_key({source.keys, row_numbers(source.keys.size())}, keys, {&absent, 1}, how);
    column found(dtype::u8, rows.size());
    std::ranges::transform(as_rows(rows), found.as<std::uint8_t>(),
                           [](std::int64_t row) { return row != absent; });
    return {gather(source.values, as_rows(rows)), std::move(found)};
  });
}

column weighted_histogram(table_view rows, const dense_options& options, execution how) {
  return detail::traced_call("host::weighted_histogram", [&] {
    detail::require_numbers(rows.keys, "keys with bins");
    const column_table totals = sums_of_kept(rows, input_order::any, how,
                                             [&] { return rows_with_bins(rows.keys, options); });
    constexpr std::size_t piece_bins = std::size_t{1} << 14;
    column bins(totals.values.type(), 0);
    detail::dense_rows spread(options, bins.type(), piece_bins,
                              [&](std::uint64_t first, column_view piece) {
                                bins.resize(spread.bins());
                                std::copy_n(piece.bytes(), piece.size_bytes(),
                                            bins.bytes() + first * size_of(bins.type()));
                              });
    spread.add(view_of(totals));
    spread.finish();
    return bins;
  });
}

column binned_histogram(column_view values, const equal_bins& range, execution how) {
  return detail::traced_call("host::binned_histogram", [&] {
    return dense_histogram(checked_bin_numbers(values, range), {0, range.bins, true}, how);
  });
}

column binned_histogram(table_view rows, const equal_bins& range, execution how) {
  return detail::traced_call("host::binned_histogram", [&] {
    detail::require_same_size(rows.keys.size(), rows.values.size());
    return weighted_histogram({checked_bin_numbers(rows.keys, range), rows.values},
                              {0, range.bins, true}, how);
  });
}

}  // namespace kvtool::host

kvtool::column_table kvtool::detail::sums_for_join(table_view rows, operand which,
                                                   column_view other_keys,
                                                   const diff_options& options, execution how) {
  return host::sums_of_kept(rows, options.order, how, [&] {
    const column found =
        host::lookup({other_keys, row_numbers(other_keys.size())}, rows.keys, how).found;
    return host::rows_where(found.size(),
                            [&, in_other = found.as<std::uint8_t>()](std::size_t row) {
                              const bool shared = in_other[row] != 0;
                              return join_keeps(options.join, shared || which == operand::first,
                                                shared || which == operand::second);
                            });
  });
}
