#include <kvtool/detail/arithmetic.hpp>

#include "cli/commands.hpp"

#include "core/elements.hpp"
#include "core/select_rows.hpp"
#include "core/string_layout.hpp"

#include <numeric>

namespace kvtool::cli {
namespace {

/// The key of each bin: in the input's type if that holds them all, otherwise in 64 bits.
column bin_keys(dtype preferred, detail::wide_int min, std::size_t bins) {
  const detail::wide_int last = min + std::max<std::size_t>(bins, 1) - 1;
  for (const dtype type : {preferred, dtype::i64, dtype::u64}) {
    const bool holds_all = detail::with_type(type, [&]<class Key>(Key) {
      return std::is_integral_v<Key> && detail::fits<Key>(min) && detail::fits<Key>(last);
    });
    if (!holds_all) continue;
    column keys(type, bins);
    const auto width = static_cast<std::uint32_t>(size_of(type));
    for (std::size_t bin = 0; bin < bins; ++bin)
      detail::store_bits(keys.bytes(), width, bin, static_cast<std::uint64_t>(min) + bin);
    return keys;
  }
  throw too_many_bins("the last bin's key does not fit 64 bits; give fewer bins");
}

/// Each bin's key is its left edge.
column_table count_in_range(session& run, column_view values) {
  const arguments& given = run.given();
  const equal_bins range{given.range->first, given.range->second, given.bins.bins.value(),
                         given.bins.drop_outside};
  column counts = host::binned_histogram(values, range, run.how());
  column edges(dtype::f64, range.bins);
  for (std::size_t bin = 0; bin < range.bins; ++bin) edges.as<double>()[bin] = range.edge(bin);
  return {std::move(edges), std::move(counts)};
}

column_table count_keys(session& run, std::span<input> inputs) {
  const arguments& given = run.given();
  const auto tokens = inputs.front().source().tokens();
  if (tokens && inputs.size() == 1 && !given.sorted) {
    column_table counted =
        host::count_tokens(detail::chars_of(run.read_text(inputs.front())), *tokens, run.how());
    const std::span counts(counted.values.as<count_type>(), counted.values.size());
    run.count_rows(std::reduce(counts.begin(), counts.end()));
    return given.top ? detail::most_frequent(view_of(counted), *given.top) : std::move(counted);
  }
  const column_table rows = run.read_all(inputs);
  if (given.range) return count_in_range(run, rows.keys);
  if (given.top) return host::top(rows.keys, *given.top, given.order(), run.how());
  if (!given.dense) return host::histogram(rows.keys, given.order(), run.how());
  column counts = inputs.front().has_values()
                      ? host::weighted_histogram(view_of(rows), given.bins, run.how())
                      : host::dense_histogram(rows.keys, given.bins, run.how());
  return {bin_keys(rows.keys.type(), given.bins.min.value(), counts.size()), std::move(counts)};
}

}  // namespace

void histogram(session& run) {
  const arguments& given = run.given();
  const bool weighted = !given.value_files.empty() || !given.reading.columns.value.empty();
  if (!given.dense && !given.range && (given.bins.bins || given.bins.drop_outside)) {
    throw usage_error("--bins and --drop-outside need --dense or --range");
  }
  if (weighted && (!given.dense || given.range))
    throw usage_error("weights need --dense; for sparse keys use 'kvtool reduce'");
  const std::span<input> inputs = run.open_inputs(weighted ? wanted::keys_and_value : wanted::keys);
  const bool has_bins = given.dense || given.range;
  if (has_bins) run.require_numeric_keys(given.range ? dtype::f64 : dtype::i64);
  if (weighted) unify_values(inputs);
  const column_table counted = count_keys(run, inputs);
  run.begin_output(has_bins ? key_columns({{"key", counted.keys.type()}}) : run.keys(),
                   {{weighted ? "value" : "count", counted.values.type()}}, counted.keys.size(),
                   true);
  run.write({counted.keys, counted.values});
}

}  // namespace kvtool::cli
