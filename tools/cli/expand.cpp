#include <kvtool/detail/fail.hpp>

#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/elements.hpp"

namespace kvtool::cli {
namespace {

template <class Work>
void visit_counts(column_view counts, Work work) {
  detail::with_type(counts.type(), [&]<class Count>(Count) {
    if constexpr (std::is_integral_v<Count>) {
      work(detail::typed<Count>(counts.bytes()));
    } else {
      throw invalid_argument("counts must be integers, not " + std::string(name_of(counts.type())));
    }
  });
}

/// Adds counts to `total`. Throws as `host::expand` does, where `first` rows have come before.
std::uint64_t checked_total(std::uint64_t total, column_view counts, std::uint64_t first) {
  visit_counts(counts, [&](const auto* count_at) {
    for (std::size_t row = 0; row < counts.size(); ++row) {
      if (std::cmp_less(+count_at[row], 0)) detail::fail_negative_count(first + row);
      const auto count = static_cast<std::uint64_t>(+count_at[row]);
      if (count > detail::max_rows - total) detail::fail_too_many_rows(first + row);
      total += count;
    }
  });
  return total;
}

/// Cuts the expansion of checked counts into pieces of about `piece_bytes`. `expand` gets the rows
/// of the table that a piece covers, and i64 counts that say how much of each it has.
void for_each_piece(table_view rows, std::size_t piece_bytes,
                    const std::function<void(table_view, column_view)>& expand) {
  // An output row takes up to 8 bytes for its key or offset, and 8 for a count or a row number.
  constexpr std::size_t row_bytes = 16;
  const bool strings = detail::is_text(rows.keys.type());
  const std::size_t size = rows.keys.size();
  std::vector<std::uint64_t> parts(std::min(size, piece_bytes / row_bytes + 1));
  visit_counts(rows.values, [&](const auto* count_at) {
    std::uint64_t done = 0;  // Of the row at which the next piece starts.
    for (std::size_t first = 0; first < size;) {
      std::size_t taken = 0;
      std::size_t room = piece_bytes;
      bool cut = false;
      for (const std::size_t most = std::min(parts.size(), size - first); taken < most && !cut;
           ++taken) {
        const std::size_t each =
            row_bytes + (strings ? rows.keys.string_at(first + taken).size() : 0);
        const std::uint64_t left = static_cast<std::uint64_t>(+count_at[first + taken]) - done;
        cut = detail::wide_uint{left} * each > room;
        parts[taken] = cut ? std::max<std::size_t>(room / each, 1) : left;
        room -= cut ? 0 : left * each;
        done = cut ? done + parts[taken] : 0;
      }
      expand({rows.keys.slice(first, taken), rows.values.slice(first, taken)},
             {detail::typed<count_type>(std::as_bytes(std::span(parts)).data()), taken});
      first += cut ? taken - 1 : taken;
    }
  });
}

}  // namespace

void expand(session& run) {
  io::column_request columns = run.request(wanted::keys_and_value);
  columns.needs_every_value = true;
  const std::span<input> inputs = run.open_inputs(columns);
  // Every count is checked before a row is written, so a table of several batches waits.
  detail::batch_spool later(
      std::make_shared<detail::byte_spool>(run.room().temp_directory, run.room().work_bytes()));
  row_reader reader(run, inputs);
  const auto all = reader.whole(~std::size_t{0});
  std::uint64_t total = all ? checked_total(0, all->back(), 0) : 0;
  io::batch_view some;
  for (std::uint64_t first = 0; !all && !(some = reader.next()).front().empty();
       first += some.front().size()) {
    total = checked_total(total, some.back(), first);
    later.push(some);
  }

  const execution how = run.how();
  const bool with_counts = run.given().with_counts;
  run.begin_output(
      run.keys(),
      {io::schema(with_counts ? 1 : 0, {"count", inputs.front().types().back()}), total});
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
  if (all) for_each_piece({all->front(), all->back()}, run.room().piece_bytes(), write);
  while (!later.empty()) {
    const io::batch rows = later.pop();
    for_each_piece({rows[0], rows[1]}, run.room().piece_bytes(), write);
  }
  run.timed("write", [&] { written.get(); });
}

}  // namespace kvtool::cli
