#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "stream/expansion.hpp"

namespace kvtool::cli {

void expand(session& run) {
  io::column_request columns = run.request(wanted::keys_and_value);
  columns.needs_every_value = true;
  const std::span<input> inputs = run.open_inputs(columns);
  // Every count is checked before a row is written, so the table waits: its first batch in memory.
  stream::count_total total;
  detail::batch_spool later(
      std::make_shared<detail::byte_spool>(run.room().temp_directory, run.room().work_bytes()));
  row_reader reader(run, inputs);
  const std::optional<io::batch> first = reader.next();
  if (first) total.add(first->back());
  while (const auto rows = reader.next()) {
    total.add(rows->back());
    later.push(io::view_of(*rows));
  }

  const execution how = run.how();
  const bool with_counts = run.given().with_counts;
  run.begin_output(
      run.keys(),
      {io::schema(with_counts ? 1 : 0, {"count", inputs.front().types().back()}), total.value()});
  // One piece is written while the next is made.
  // Writing is the slower, so idle threads here must not spin on the cores that it needs.
  omp_set_num_threads(static_cast<int>(detail::divide_up(detail::most_threads(), 2)));
  io::batch outgoing;
  detail::background writer;
  std::future<void> written = writer.run([] {});
  const auto write = [&](table_view rows, column_view counts) {
    io::batch piece = detail::batch_of(host::expand(rows.keys, counts, how));
    if (with_counts) piece.push_back(host::expand(rows.values, counts, how));
    run.timed("write", [&] { written.get(); });
    outgoing = std::move(piece);
    written = writer.run([&] { run.write_untimed(io::view_of(outgoing)); });
  };
  if (first) stream::for_each_piece({first->front(), first->back()}, piece_bytes(run), write);
  while (!later.empty()) {
    const io::batch rows = later.pop();
    stream::for_each_piece({rows[0], rows[1]}, piece_bytes(run), write);
  }
  run.timed("write", [&] { written.get(); });
}

}  // namespace kvtool::cli
