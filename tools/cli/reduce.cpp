#include "cli/commands.hpp"

namespace kvtool::cli {

void reduce(session& run) {
  const reduce_op op = run.given().op;
  const std::span<input> inputs = run.open_inputs(wanted::keys_and_value);
  unify_values(inputs);
  const column_table result =
      host::reduce(view_of(run.read_all(inputs)), op, run.given().order(), run.how());
  // Summed counts are still counts, so partial histograms merge into a histogram.
  const bool counts =
      op == reduce_op::count ||
      (op == reduce_op::sum && inputs.front().source().fields().back().name == "count");
  run.begin_output(run.keys(), {{counts ? "count" : "value", result.values.type()}},
                   result.keys.size(), counts);
  run.write({result.keys, result.values});
}

}  // namespace kvtool::cli
