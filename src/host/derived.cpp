// The host calls that are a few steps over the basic ones, and so run on either backend.
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host.hpp>

#include <algorithm>

#include "core/bin_numbers.hpp"
#include "core/convert.hpp"
#include "core/elements.hpp"

#include "core/select_rows.hpp"

namespace kvtool::host {

using detail::as_rows;
using detail::gather;
using detail::row_numbers;

lookup_result<column, column> lookup(table_view source, column_view keys, execution how) {
  const detail::trace_range trace("host::lookup");
  detail::require_same_size(source.keys.size(), source.values.size());
  constexpr std::int64_t absent = -1;
  const column rows =
      expand_by_key({source.keys, row_numbers(source.keys.size())}, keys, {&absent, 1}, how);
  column found(dtype::u8, rows.size());
  std::ranges::transform(as_rows(rows), found.as<std::uint8_t>(),
                         [](std::int64_t row) { return row != absent; });
  return {gather(source.values, as_rows(rows)), std::move(found)};
}

column_table top(column_view keys, std::size_t wanted, input_order order, execution how) {
  const detail::trace_range trace("host::top");
  return detail::most_frequent(view_of(histogram(keys, order, how)), wanted);
}

column_table inverse_index(column_view keys, execution how) {
  const detail::trace_range trace("host::inverse_index");
  if (detail::is_text(keys.type())) {
    dictionary_encoding coded = encode(keys, {}, how);
    return {std::move(coded.dictionary), std::move(coded.a)};
  }
  column distinct = histogram(keys, input_order::any, how).keys;
  column numbers = expand_by_key({distinct, row_numbers(distinct.size())}, keys, {}, how);
  return {std::move(distinct), std::move(numbers)};
}

column_table first_occurrence(column_view keys, execution how) {
  const detail::trace_range trace("host::first_occurrence");
  return reduce({keys, row_numbers(keys.size())}, reduce_op::min, input_order::any, how);
}

column weighted_histogram(table_view rows, const dense_options& options, execution how) {
  const detail::trace_range trace("host::weighted_histogram");
  const column_table totals = reduce(rows, reduce_op::sum, input_order::any, how);
  // Counting the distinct keys checks them against the bins, and sizes the result.
  column bins = dense_histogram(totals.keys, options, backend::cpu);
  const std::span numbers(bins.as<std::int64_t>(), bins.size());
  std::ranges::fill(numbers, -1);
  detail::with_type(totals.keys.type(), [&]<class Key>(Key) {
    for (std::size_t row = 0; row < totals.keys.size(); ++row) {
      const std::uint64_t bin =
          detail::bins_to_reach(totals.keys.as<Key>()[row], options.min.value()) - 1;
      if (bin < numbers.size()) numbers[bin] = static_cast<std::int64_t>(row);
    }
  });
  return gather(totals.values, numbers);
}

column binned_histogram(column_view values, const equal_bins& range, execution how) {
  const detail::trace_range trace("host::binned_histogram");
  detail::require_numbers(values, "values with bins");
  detail::require_valid(range, values.type() == dtype::f32);
  return dense_histogram(detail::bin_numbers(values, range), {0, range.bins, true}, how);
}

}  // namespace kvtool::host
