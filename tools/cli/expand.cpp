#include "cli/commands.hpp"

namespace kvtool::cli {

void expand(session& run) {
  const io::batch table = run.read_all(*run.open(0, wanted::keys_and_value));
  io::schema fields{{"key", table[0].type()}};
  io::batch rows;
  rows.push_back(host::expand(table[0], table[1], run.how()));
  if (run.given().with_counts) {
    fields.push_back({"count", table[1].type()});
    rows.push_back(host::expand(table[1], table[1], run.how()));
  }
  run.begin_output(fields, rows.front().size());
  run.write(io::view_of(rows));
}

}  // namespace kvtool::cli
