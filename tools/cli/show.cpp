#include "cli/commands.hpp"

namespace kvtool::cli {

void show(session& run) {
  const auto input = run.open(0, wanted::everything);
  const io::schema& fields = input->fields();
  run.begin_output(fields, std::nullopt, fields.size() > 1 && fields.back().name == "count");
  for (io::batch rows; !(rows = run.read(*input, batch_bytes)).front().empty();)
    run.write(io::view_of(rows));
}

}  // namespace kvtool::cli
