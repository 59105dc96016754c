#include "cli/commands.hpp"

namespace kvtool::cli {

void show(session& run) {
  io::source& file = run.open_inputs(run.request(wanted::everything), session::writing::meanwhile)
                         .front()
                         .source();
  const io::schema& fields = file.fields();
  const bool bars =
      fields.size() > 1 && fields.back().name == "count" && fields.back().type != dtype::str;
  run.begin_output({}, {.fields = fields,
                        .bars = bars ? std::optional(fields.size() - 1) : std::nullopt,
                        .are_keys = file.key_count() == fields.size()});
  while (true) {
    io::batch rows;
    const std::uint64_t bytes = run.timed(
        "read", [&] { return bytes_taken(file, [&] { rows = file.read(piece_bytes(run)); }); });
    if (rows.front().empty()) return;
    run.advance(rows.front().size(), bytes);
    run.write(io::view_of(rows));
  }
}

}  // namespace kvtool::cli
