#include "cli/bins.hpp"
#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/row_reader.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::cli {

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
