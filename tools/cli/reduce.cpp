#include "cli/commands.hpp"
#include "cli/row_reader.hpp"

namespace kvtool::cli {

void reduce(session& run) {
  const arguments& given = run.given();
  const io::column_request& columns = given.reading.columns;
  if (given.op == reduce_op::count && !columns.keys.empty() && columns.value.empty() &&
      given.value_files.empty())
    return write_results(run, own_range(run, count_keys(run, run.open_inputs(wanted::keys))),
                         "count");

  const std::span<input> inputs = run.open_inputs(wanted::keys_and_value);
  unify_values(inputs);
  // Summed counts are still counts, so partial histograms merge into a histogram.
  const bool counts =
      given.op == reduce_op::count ||
      (given.op == reduce_op::sum && inputs.front().source().fields().back().name == "count");
  const std::string name = counts ? "count" : "value";
  row_reader reader(run, inputs);
  if (const auto rows = reader.whole(run.work_bytes())) {
    const column_table result = host::reduce(*rows, given.op, given.order(), run.how());
    run.begin_output(run.keys(), {{name, result.values.type()}}, result.keys.size(), counts);
    return run.write({result.keys, result.values});
  }
  stream::run_set partials = reader.aggregate(given.op);
  require_one_encoding(inputs, run.team());
  write_results(run, own_range(run, std::move(partials)), name);
}

}  // namespace kvtool::cli
