#include "cli/commands.hpp"

namespace kvtool::cli {

void show(session& run) {
  input& file = run.open_inputs(wanted::everything).front();
  const io::schema& fields = file.source().fields();
  const bool bars =
      fields.size() > 1 && fields.back().name == "count" && fields.back().type != dtype::str;
  run.begin_output({}, fields, std::nullopt, bars);
  for (io::batch rows; !(rows = run.read_columns(file, batch_bytes)).front().empty();)
    run.write(io::view_of(rows));
}

}  // namespace kvtool::cli
