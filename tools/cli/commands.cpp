#include "cli/commands.hpp"

#include "stream/redistribute.hpp"

namespace kvtool::cli {

stream::merger own_range(session& run, stream::run_set partials) {
  return std::move(stream::redistribute(run.team(), {&partials}).front());
}

void write_results(session& run, stream::merger results, const std::string& value_name) {
  const auto next = [&] { return run.timed("merge", [&] { return results.next_finished(); }); };
  column_table rows = next();
  const bool is_all = results.empty() && run.team().is_alone();
  run.begin_output(run.keys(), {{value_name, rows.values.type()}},
                   is_all ? std::optional(rows.keys.size()) : std::nullopt, value_name == "count");
  for (; !rows.keys.empty(); rows = next()) run.write({rows.keys, rows.values});
}

}  // namespace kvtool::cli
