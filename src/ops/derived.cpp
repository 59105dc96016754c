// The host calls that are a few steps over the basic ones, and so run on either backend.
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host.hpp>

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

column_table top(column_view keys, std::size_t wanted, input_order order, execution how) {
  return detail::traced_call("host::top", [&] {
    return detail::most_frequent(view_of(histogram(keys, order, how)), wanted);
  });
}

column_table inverse_index(column_view keys, execution how) {
  return detail::traced_call("host::inverse_index", [&]() -> column_table {
    if (detail::is_text(keys.type())) {
      dictionary_encoding coded = encode(keys, {}, how);
      return {std::move(coded.dictionary), std::move(coded.a)};
    }
    column distinct = histogram(keys, input_order::any, how).keys;
    column numbers = expand_by_key({distinct, row_numbers(distinct.size())}, keys, {}, how);
    return {std::move(distinct), std::move(numbers)};
  });
}

column_table first_occurrence(column_view keys, execution how) {
  return detail::traced_call("host::first_occurrence", [&] {
    return reduce({keys, row_numbers(keys.size())}, reduce_op::min, input_order::any, how);
  });
}

column weighted_histogram(table_view rows, const dense_options& options, execution how) {
  return detail::traced_call("host::weighted_histogram", [&] {
    detail::require_numbers(rows.keys, "keys with bins");
    const column_table totals = reduce(rows, reduce_op::sum, input_order::any, how);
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
    detail::require_numbers(values, "values with bins");
    detail::require_valid(range, values.type() == dtype::f32);
    return dense_histogram(detail::bin_numbers(values, range), {0, range.bins, true}, how);
  });
}

}  // namespace kvtool::host
