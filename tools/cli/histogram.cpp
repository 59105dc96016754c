// Counts of keys. The two histograms that have a row for every bin count sparsely too, and fill the
// gaps as they write.
#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/row_reader.hpp"
#include "columns/bin_numbers.hpp"
#include "columns/convert.hpp"
#include "columns/dense_rows.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::cli {
namespace {

/// The input's type if that holds the key of every bin, and otherwise 64 bits.
dtype bin_key_type(dtype preferred, const dense_options& options) {
  const detail::wide_int min = options.min.value();
  const detail::wide_int last = min + std::max<std::size_t>(options.bins.value_or(1), 1) - 1;
  // Bins that are not given end at a key, which may be past i64 only if it is unsigned or a float.
  const bool may_pass_i64 = !options.bins && min > std::numeric_limits<std::int64_t>::max() / 2;
  for (const dtype type :
       {detail::arithmetic_type(preferred), may_pass_i64 ? dtype::u64 : dtype::i64, dtype::u64}) {
    const bool holds_all = detail::with_type(type, [&]<class Key>(Key) {
      return std::is_integral_v<Key> && detail::fits<Key>(min) && detail::fits<Key>(last);
    });
    if (holds_all) return type;
  }
  throw too_many_bins("the last bin's key does not fit 64 bits; give fewer bins");
}

/// Leaves out the keys that can have no bin, so that their sums need not fit.
io::batch without_dropped(io::batch partial, const dense_options& options) {
  if (!options.drop_outside) return partial;
  const std::size_t size = stream::keys_in(partial);
  const detail::converted keys = detail::computable(partial.front());
  std::vector<std::int64_t> rows;
  detail::with_type(keys.view().type(), [&]<class Key>(Key) {
    for (std::size_t row = 0; row < size; ++row) {
      if (detail::bins_to_reach(detail::load<Key>(keys.view().bytes(), row), options.min.value()) -
              1 <
          options.bins.value_or(~std::size_t{0}))
        rows.push_back(static_cast<std::int64_t>(row));
    }
  });
  for (column& each : partial) {
    if (rows.size() != size && !each.empty())
      each = detail::gather_rows(each, each.size() / size, rows);
  }
  return partial;
}

/// `fill_keys(first bin, keys)` writes the keys of consecutive bins.
template <class FillKeys>
void write_bins(session& run, stream::run_set partials, const dense_options& options,
                const io::field& key, double bin_width, FillKeys fill_keys) {
  const bool weighted = partials.rule() != stream::fold_rule(reduce_op::count, dtype::i64);
  stream::merger totals = stream::own_range(run.team(), partials);
  const dtype total_type = totals.rule().result_type();
  run.begin_output(
      key_columns::plain(key),
      {.fields = {{weighted ? "value" : "count", total_type}}, .bars = 0, .bin_width = bin_width});
  detail::dense_rows bins(options, total_type, run.room().piece_bytes() / 16,
                          [&](std::uint64_t first, column_view piece) {
                            column keys(key.type, piece.size());
                            fill_keys(first, keys);
                            run.write({keys, piece});
                          });
  run.team().relay(
      [&] {
        if (totals.empty()) return io::batch();
        if (!weighted) return totals.next_finished();
        io::batch sums = totals.rule().finish(without_dropped(totals.next(), options));
        if (sums[1].view().validity() != nullptr) sums[1] = detail::filled(sums[1]);
        return sums;
      },
      [&](const io::batch_view& sparse) {
        if (!sparse[0].empty()) bins.add({sparse[0], sparse[1]});
      });
  if (run.team().is_first()) bins.finish();
}

stream::fold_rule rule_for_bins(std::span<input> inputs) {
  const io::schema weights = unify_values(inputs);
  if (weights.empty()) return {reduce_op::count, dtype::i64};
  for (input& each : inputs) each.refuse_nat_in(1);
  return {reduce_op::sum, weights.front().type};
}

void dense_histogram(session& run, std::span<input> inputs) {
  const dense_options& options = run.given().bins;
  run.require_numeric_keys(dtype::i64);
  (void)detail::checked_bins(options, 0);
  const dtype key_type = bin_key_type(run.keys().type(), options);
  stream::aggregator totals = run.make_aggregator(rule_for_bins(inputs), run.keys().type());
  fold_inputs(run, inputs, totals);
  write_bins(run, std::move(totals.runs), options,
             {.name = "key",
              .type = key_type,
              .time_type = key_type == dtype::i64 ? run.keys().fields().front().time_type : ""},
             1, [&](std::uint64_t first, column& keys) {
               const std::uint64_t key = static_cast<std::uint64_t>(options.min.value()) + first;
               detail::with_bits(key_type, [&]<class Bits>(Bits) {
                 detail::parallel_rows(keys.size(), [key, out = keys.bytes()](std::size_t bin) {
                   detail::store(out, bin, static_cast<Bits>(key + bin));
                 });
               });
             });
}

/// Each bin's key is its left edge.
void histogram_of_range(session& run, std::span<input> inputs) {
  const arguments& given = run.given();
  const equal_bins range{given.range->first, given.range->second, given.bins.bins.value(),
                         given.bins.drop_outside};
  run.require_numeric_keys(dtype::f64);
  detail::require_valid(range, detail::arithmetic_type(run.keys().type()) == dtype::f32);
  stream::aggregator counts = run.make_aggregator(rule_for_bins(inputs), dtype::u64);
  row_reader reader(run, inputs);
  for (io::batch_view rows; !(rows = reader.next()).front().empty();) {
    stream::in_pieces(rows, sizeof(std::uint64_t), run.room().work_bytes() / 2,
                      [&](io::batch_view part, std::size_t /*first*/) {
                        const column numbers = detail::bin_numbers(part.front(), range);
                        part.front() = numbers;
                        counts.add(part);
                      });
  }
  write_bins(run, std::move(counts.runs), {0, range.bins, true}, {"key", dtype::f64},
             (range.high - range.low) / static_cast<double>(range.bins),
             [&](std::uint64_t first, column& edges) {
               for (std::size_t bin = 0; bin < edges.size(); ++bin)
                 edges.as<double>()[bin] = range.edge(first + bin);
             });
}

}  // namespace

void histogram(session& run) {
  const arguments& given = run.given();
  const bool weighted = !given.value_files.empty() || !given.reading.columns.values.empty();
  const bool has_bins = given.dense || given.range;
  if (!has_bins && (given.bins.bins || given.bins.drop_outside))
    throw usage_error("--bins and --drop-outside need --dense or --range");
  if (weighted && !has_bins)
    throw usage_error("weights need --dense or --range; for sparse keys use 'kvtool reduce'");
  if (weighted && given.percent)
    throw usage_error("--percent is a share of rows, so it takes no weights");
  const std::span<input> inputs =
      run.open_inputs(run.request(weighted ? wanted::keys_and_value : wanted::keys));
  if (given.range) return histogram_of_range(run, inputs);
  if (given.dense) return dense_histogram(run, inputs);
  stream::aggregator totals =
      run.make_aggregator({reduce_op::count, dtype::i64}, run.keys().type());
  fold_inputs(run, inputs, totals);
  stream::merger counts = stream::own_range(run.team(), totals.runs);
  write_results(run, {{"count", dtype::i64}}, [&] { return counts.next_finished(); }, true);
}

}  // namespace kvtool::cli
