#include "cli/commands.hpp"

namespace kvtool::cli {

void reduce(session& run) {
  const reduce_op op = run.given().op;
  const io::batch rows = run.read_inputs(wanted::keys_and_value);
  const column_table result = host::reduce({rows[0], rows[1]}, op, run.given().order(), run.how());
  // Summed counts are still counts, so partial histograms merge into a histogram.
  const bool counts =
      op == reduce_op::count || (op == reduce_op::sum && run.input_fields().back().name == "count");
  run.begin_output(
      {{"key", result.keys.type()}, {counts ? "count" : "value", result.values.type()}},
      result.keys.size(), counts);
  run.write({result.keys, result.values});
}

}  // namespace kvtool::cli
