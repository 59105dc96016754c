#include "cli/commands.hpp"

namespace kvtool::cli {

void show(session& run) {
  io::source& file = run.open_inputs(wanted::everything).front().source();
  const io::schema& fields = file.fields();
  const bool bars =
      fields.size() > 1 && fields.back().name == "count" && fields.back().type != dtype::str;
  run.begin_output({}, fields, std::nullopt, bars);
  while (true) {
    const std::uint64_t before = file.bytes_left().value_or(0);
    const io::batch rows = run.timed("read", [&] { return file.read(piece_bytes(run)); });
    if (rows.front().empty()) return;
    run.advance(rows.front().size(), before - file.bytes_left().value_or(0));
    run.write(io::view_of(rows));
  }
}

}  // namespace kvtool::cli
