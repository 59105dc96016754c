#include "cli/row_reader.hpp"

#include "columns/string_layout.hpp"
#include "stream/block_folder.hpp"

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
    from.notice(detail::chars_of(next.first));
    return next.first.empty() ? std::nullopt : std::optional(std::move(next));
  });
  while (const auto next = run.timed("read", [&] { return blocks.next(); })) {
    const std::uint64_t rows = counts.add_text(detail::chars_of(next->first), tokens);
    run.advance(rows, next->second);
  }
}

void fold_text(session& run, input& from, stream::block_folder& folder) {
  const io::row_consumer add = [&](std::size_t worker, const io::batch_view& rows) {
    folder.add(worker, rows);
  };
  for (bool has_more = true; has_more;) {
    const std::uint64_t bytes = run.timed("read", [&] {
      return bytes_taken(from.source(), [&] { has_more = from.scan(folder.block_bytes(), add); });
    });
    run.advance(folder.settle(), bytes);
  }
}

}  // namespace

row_reader::row_reader(session& run, std::span<input> inputs, detail::operand which,
                       std::size_t most_bytes)
    : run_(run), inputs_(inputs), unread_(inputs), most_bytes_(most_bytes), pieces_([this] {
        return read_piece();
      }) {
  if (run.order() == input_order::sorted) order_.emplace(run.team(), which);
}

std::optional<row_reader::piece> row_reader::read_piece() {
  if (unread_.empty()) return std::nullopt;
  input& from = unread_.front();
  piece next{};
  next.file_bytes = bytes_taken(from.source(), [&] {
    next.rows = from.read(std::min(most_bytes_, batch_bytes_for(run_, from)));
  });
  next.position = run_.first_position(from) + rows_read_;
  rows_read_ += next.rows.front().size();
  if (next.rows.front().empty()) {
    from.source().rest();
    unread_ = unread_.subspan(1);
    rows_read_ = 0;
  }
  return next;
}

void row_reader::fetch() {
  rows_ = stream::copy_of(detail::slice(io::view_of(rows_), 0, 0));
  while (auto next = run_.timed("read", [&] { return pieces_.next(); })) {
    rows_ = std::move(next->rows);
    position_ = next->position;
    const column_view keys = rows_.front();
    run_.advance(keys.size(), next->file_bytes);
    if (order_ && (keys.empty() || !order_->add(keys))) order_->end_file();
    if (!keys.empty()) return;
  }
}

io::batch_view row_reader::next() {
  if (!std::exchange(are_rows_new_, false)) fetch();
  return io::view_of(rows_);
}

std::optional<io::batch_view> row_reader::whole(std::size_t work_bytes) {
  // Only the end of one input is waited for, since a second batch could not be held as well.
  if (!run_.team().is_alone() || inputs_.size() != 1) return std::nullopt;
  if (!std::exchange(are_rows_new_, true)) fetch();
  const auto fits = [&](const io::batch_view& rows) {
    return stream::working_bytes(rows, sizeof(count_type) * (rows.size() - 1)) <= work_bytes &&
           !rows.front().empty() && std::ranges::none_of(rows, &column_view::validity);
  };
  const auto held = [](const io::batch& rows) { return stream::footprint(io::view_of(rows)); };
  while (fits(io::view_of(rows_))) {
    if (run_.timed("read", [&] { return pieces_.at_end() || pieces_.peek().rows.front().empty(); }))
      return io::view_of(rows_);
    // Text is read in batches that allow for the worst, so several may fit the room of one.
    if (held(rows_) + held(pieces_.peek().rows) > run_.room().batch_bytes()) break;
    const std::uint64_t position = position_;
    io::batch all = std::exchange(rows_, {});
    fetch();
    for (std::size_t i = 0; i < all.size(); ++i) all[i].append(rows_[i]);
    rows_ = std::move(all);
    position_ = position;
  }
  return std::nullopt;
}

bool can_fold_while_parsing(const session& run, std::span<input> inputs) {
  return run.order() == input_order::any &&
         std::ranges::any_of(inputs, [](const input& each) { return each.source().can_scan(); });
}

void fold_inputs(session& run, std::span<input> inputs, stream::aggregator& totals) {
  // Picked cells are moved at random, which is cheap only within the cache.
  const bool picks = totals.runs.rule().picks();
  const auto add_batches = [&](std::span<input> some) {
    row_reader(run, some, detail::operand::only,
               picks ? 4 * run.room().piece_bytes() : ~std::size_t{0})
        .add_to(totals);
  };
  if (run.order() == input_order::sorted || picks) return add_batches(inputs);
  // A GPU that was asked for gets every row.
  stream::block_folder folder(totals, run.given().where != backend::cuda);
  for (input& each : inputs) {
    io::source& file = each.source();
    const bool as_stored = file.fields().size() == 1 && !run.keys().is_encoded() &&
                           file.fields().front().type == run.keys().type() &&
                           !detail::is_half(run.keys().type());
    if (file.can_scan()) {
      fold_text(run, each, folder);
    } else if (const auto tokens = run.keys().is_encoded() ? std::nullopt : file.tokens()) {
      count_text(run, each, *tokens, totals);
    } else if (const auto keys = as_stored ? file.take_stored() : std::nullopt) {
      totals.add_stored(*keys,
                        [&](std::size_t rows) { run.advance(rows, rows * size_of(keys->type)); });
    } else {
      add_batches({&each, 1});
    }
    file.rest();
  }
  folder.finish();
}

}  // namespace kvtool::cli
