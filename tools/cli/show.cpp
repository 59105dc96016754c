#include "cli/commands.hpp"

namespace kvtool::cli {

void show(session& run) {
  const std::span<input> inputs = run.open_inputs(
      run.request(wanted::everything, io::value_kind::picked), session::writing::meanwhile);
  io::source& file = inputs.front().source();
  io::schema fields = file.fields();
  const bool bars =
      fields.size() > 1 && fields.back().name == "count" && fields.back().type != dtype::str;
  std::vector<std::size_t> shown(fields.size());
  for (std::size_t i = 0, keys = file.key_count(); i < shown.size(); ++i) {
    const bool is_drawn = bars && i + 1 == shown.size();
    const auto spelled = i < keys || is_drawn ? std::nullopt : run.spell(inputs, i - keys);
    shown[i] = spelled ? keys + *spelled : i;
    fields[i] = file.fields()[shown[i]];
  }
  run.begin_output({}, {.fields = fields,
                        .bars = bars ? std::optional(fields.size() - 1) : std::nullopt,
                        .are_keys = file.key_count() == fields.size()});
  while (true) {
    io::batch rows;
    const std::uint64_t bytes = run.timed("read", [&] {
      return bytes_taken(file, [&] { rows = file.read(run.room().piece_bytes()); });
    });
    if (rows.front().empty()) return;
    run.advance(rows.front().size(), bytes);
    run.write(io::selected(io::view_of(rows), shown));
  }
}

}  // namespace kvtool::cli
