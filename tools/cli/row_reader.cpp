#include "cli/row_reader.hpp"

#include "columns/string_layout.hpp"

namespace kvtool::cli {
namespace {

/// A pipe is slow, so a smaller batch lets work and progress start sooner.
constexpr std::size_t most_pipe_bytes = std::size_t{256} << 20;

std::size_t batch_bytes_for(const session& run, const input& from) {
  return std::min(run.room().batch_bytes(),
                  from.source().bytes_left() ? ~std::size_t{0} : most_pipe_bytes);
}

void count_text(session& run, input& from, const token_options& tokens,
                stream::aggregator& counts) {
  using block = std::pair<column, std::uint64_t>;
  read_ahead<block> blocks([&]() -> std::optional<block> {
    block next;
    next.second = bytes_taken(
        from.source(), [&] { next.first = from.source().read_text(batch_bytes_for(run, from)); });
    return next.first.empty() ? std::nullopt : std::optional(std::move(next));
  });
  while (const auto next = run.timed("read", [&] { return blocks.next(); })) {
    const std::uint64_t rows = counts.add_text(detail::chars_of(next->first), tokens);
    run.advance(rows, next->second);
  }
}

}  // namespace

row_reader::row_reader(session& run, std::span<input> inputs, detail::operand which)
    : run_(run), inputs_(inputs), unread_(inputs), pieces_([this] { return read_piece(); }) {
  if (run.given().sorted) order_.emplace(run.team(), which);
}

std::optional<row_reader::piece> row_reader::read_piece() {
  if (unread_.empty()) return std::nullopt;
  input& from = unread_.front();
  piece next{};
  next.file_bytes =
      bytes_taken(from.source(), [&] { next.rows = from.read(batch_bytes_for(run_, from)); });
  if (next.rows.keys.empty()) unread_ = unread_.subspan(1);
  return next;
}

std::optional<column_table> row_reader::fetch() {
  while (auto next = run_.timed("read", [&] { return pieces_.next(); })) {
    const column_view keys = next->rows.keys;
    run_.advance(keys.size(), next->file_bytes);
    if (order_ && (keys.empty() || !order_->add(keys))) order_->end_file();
    if (!keys.empty()) return std::move(next->rows);
  }
  return std::nullopt;
}

std::optional<column_table> row_reader::next() {
  return fetched_ ? std::exchange(fetched_, std::nullopt) : fetch();
}

std::optional<table_view> row_reader::whole(std::size_t work_bytes) {
  if (!run_.team().is_alone()) return std::nullopt;
  if (!fetched_) fetched_ = fetch();
  if (!fetched_) return std::nullopt;
  const table_view rows = view_of(*fetched_);
  // Only the end of one input is waited for, since a second batch could not be held as well.
  const bool fits =
      inputs_.size() == 1 && stream::working_bytes(rows, sizeof(count_type)) <= work_bytes &&
      run_.timed("read", [&] { return pieces_.at_end() || pieces_.peek().rows.keys.empty(); });
  return fits ? std::optional(rows) : std::nullopt;
}

stream::run_set row_reader::aggregate(reduce_op op) {
  stream::aggregator totals =
      run_.make_aggregator({op, inputs_.front().types().back()}, run_.keys().type());
  while (const auto rows = next()) totals.add(view_of(*rows), run_.given().order());
  return std::move(totals.runs);
}

stream::run_set count_keys(session& run, std::span<input> inputs) {
  if (run.given().sorted) return row_reader(run, inputs).aggregate(reduce_op::count);
  stream::aggregator counts =
      run.make_aggregator({reduce_op::count, dtype::i64}, run.keys().type());
  for (input& each : inputs) {
    const bool as_stored = each.source().fields().size() == 1 &&
                           each.source().fields().front().type == run.keys().type();
    if (const auto tokens = each.source().tokens()) {
      count_text(run, each, *tokens, counts);
    } else if (const auto keys = as_stored ? each.source().take_stored() : std::nullopt) {
      counts.add_stored(*keys,
                        [&](std::size_t rows) { run.advance(rows, rows * size_of(keys->type)); });
    } else {
      row_reader reader(run, {&each, 1});
      while (const auto rows = reader.next()) counts.add({rows->keys, {}});
    }
  }
  return std::move(counts.runs);
}

}  // namespace kvtool::cli
