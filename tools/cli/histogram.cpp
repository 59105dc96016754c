#include "cli/bins.hpp"
#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/select_rows.hpp"
#include "stream/row_sorter.hpp"

namespace kvtool::cli {
namespace {

column negated(column_view counts) {
  column result(counts);
  for (count_type& each : std::span(result.as<count_type>(), result.size())) each = -each;
  return result;
}

/// The best rows of each batch are sorted together, so even they need not fit in memory.
void write_top(session& run, stream::merger counts, std::size_t wanted_rows) {
  stream::row_sorter best({dtype::i64, run.keys().type()}, run.room(), {backend::cpu});
  run.team().relay(
      [&] {
        if (counts.empty()) return io::batch();
        auto [keys, times] = detail::most_frequent(view_of(counts.next_finished()), wanted_rows);
        return detail::batch_of(negated(times), std::move(keys));
      },
      [&](const io::batch_view& rows) { best.add(rows); });
  run.begin_output(run.keys(), {{"count", dtype::i64}}, std::nullopt, true);
  for (io::batch rows; wanted_rows != 0 && !(rows = best.next()).front().empty();) {
    const io::batch_view kept =
        detail::slice(io::view_of(rows), 0, std::min(wanted_rows, rows.front().size()));
    run.write({kept[1], negated(kept[0])});
    wanted_rows -= kept[0].size();
  }
}

}  // namespace

void histogram(session& run) {
  const arguments& given = run.given();
  const bool weighted = !given.value_files.empty() || !given.reading.columns.value.empty();
  if (!given.dense && !given.range && (given.bins.bins || given.bins.drop_outside))
    throw usage_error("--bins and --drop-outside need --dense or --range");
  if (weighted && (!given.dense || given.range))
    throw usage_error("weights need --dense; for sparse keys use 'kvtool reduce'");
  const std::span<input> inputs = run.open_inputs(weighted ? wanted::keys_and_value : wanted::keys);
  if (given.range) return histogram_of_range(run, inputs);
  if (given.dense) return dense_histogram(run, inputs);
  stream::merger counts = own_range(run, count_keys(run, inputs));
  given.top ? write_top(run, std::move(counts), *given.top)
            : write_results(run, std::move(counts), "count");
}

}  // namespace kvtool::cli
