#include "cli/bins.hpp"

#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/bin_numbers.hpp"
#include "columns/dense_rows.hpp"

namespace kvtool::cli {
namespace {

/// The input's type if that holds the key of every bin, and otherwise 64 bits.
dtype bin_key_type(dtype preferred, const dense_options& options) {
  const detail::wide_int min = options.min.value();
  const detail::wide_int last = min + std::max<std::size_t>(options.bins.value_or(1), 1) - 1;
  // Bins that are not given end at a key, which may be past i64 only if it is unsigned or a float.
  const bool may_pass_i64 = !options.bins && min > std::numeric_limits<std::int64_t>::max() / 2;
  for (const dtype type : {preferred, may_pass_i64 ? dtype::u64 : dtype::i64, dtype::u64}) {
    const bool holds_all = detail::with_type(type, [&]<class Key>(Key) {
      return std::is_integral_v<Key> && detail::fits<Key>(min) && detail::fits<Key>(last);
    });
    if (holds_all) return type;
  }
  throw too_many_bins("the last bin's key does not fit 64 bits; give fewer bins");
}

/// `fill_keys(first bin, keys)` writes the keys of consecutive bins.
template <class FillKeys>
void write_bins(session& run, stream::run_set partials, const dense_options& options,
                dtype key_type, const std::string& value_name, FillKeys fill_keys) {
  stream::merger totals = own_range(run, std::move(partials));
  const dtype total_type = totals.rule().result_type();
  run.begin_output(key_columns({{"key", key_type}}), {{value_name, total_type}}, std::nullopt,
                   true);
  detail::dense_rows bins(options, total_type, piece_bytes(run) / 16,
                          [&](std::uint64_t first, column_view piece) {
                            column keys(key_type, piece.size());
                            fill_keys(first, keys);
                            run.write({keys, piece});
                          });
  run.team().relay(
      [&] {
        if (totals.empty()) return io::batch();
        auto [keys, values] = totals.next_finished();
        return detail::batch_of(std::move(keys), std::move(values));
      },
      [&](const io::batch_view& sparse) { bins.add({sparse[0], sparse[1]}); });
  if (run.team().is_first()) bins.finish();
}

}  // namespace

void dense_histogram(session& run, std::span<input> inputs) {
  const dense_options& options = run.given().bins;
  run.require_numeric_keys(dtype::i64);
  (void)detail::checked_bins(options, 0);
  const dtype key_type = bin_key_type(run.keys().type(), options);
  const bool weighted = inputs.front().has_values();
  if (weighted) unify_values(inputs);
  write_bins(
      run, weighted ? row_reader(run, inputs).aggregate(reduce_op::sum) : count_keys(run, inputs),
      options, key_type, weighted ? "value" : "count", [&](std::uint64_t first, column& keys) {
        const std::uint64_t key = static_cast<std::uint64_t>(options.min.value()) + first;
        detail::with_bits(key_type, [&]<class Bits>(Bits) {
          detail::parallel_rows(keys.size(), [key, out = keys.bytes()](std::size_t bin) {
            detail::store(out, bin, static_cast<Bits>(key + bin));
          });
        });
      });
}

void histogram_of_range(session& run, std::span<input> inputs) {
  const arguments& given = run.given();
  const equal_bins range{given.range->first, given.range->second, given.bins.bins.value(),
                         given.bins.drop_outside};
  run.require_numeric_keys(dtype::f64);
  detail::require_valid(range, run.keys().type() == dtype::f32);
  stream::aggregator counts = run.make_aggregator({reduce_op::count, dtype::i64}, dtype::u64);
  const std::size_t step = run.room().batch_bytes() / sizeof(std::uint64_t);
  row_reader reader(run, inputs);
  while (const auto rows = reader.next()) {
    for (std::size_t first = 0, size = rows->keys.size(); first < size; first += step)
      counts.add(
          {detail::bin_numbers(rows->keys.view().slice(first, std::min(step, size - first)), range),
           {}});
  }
  write_bins(run, std::move(counts.runs), {0, range.bins, true}, dtype::f64, "count",
             [&](std::uint64_t first, column& edges) {
               for (std::size_t bin = 0; bin < edges.size(); ++bin)
                 edges.as<double>()[bin] = range.edge(first + bin);
             });
}

}  // namespace kvtool::cli
