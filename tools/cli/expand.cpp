#include "cli/commands.hpp"

namespace kvtool::cli {

void expand(session& run) {
  const auto [keys, counts] = run.read_all(run.open_inputs(wanted::keys_and_value));
  io::schema others;
  io::batch rows;
  rows.push_back(host::expand(keys, counts, run.how()));
  if (run.given().with_counts) {
    others.push_back({"count", counts.type()});
    rows.push_back(host::expand(counts, counts, run.how()));
  }
  run.begin_output(run.keys(), others, rows.front().size());
  run.write(io::view_of(rows));
}

}  // namespace kvtool::cli
