// The rows of inputs in batches that fit the memory limit, and their partial results.
#pragma once

#include "cli/commands.hpp"
#include "cli/order_check.hpp"
#include "cli/read_ahead.hpp"
#include "cli/session.hpp"

namespace kvtool::cli {

/// A batch is the key as one column, and then the values.
class row_reader {
 public:
  /// `which` is what an error about the order calls these inputs. A batch takes no more than about
  /// `most_bytes`.
  row_reader(session& run, std::span<input> inputs, detail::operand which = detail::operand::only,
             std::size_t most_bytes = ~std::size_t{0});

  /// As a row_source.
  io::batch_view next();
  /// All the rows, if they are one batch of one process, with none missing, that an engine can take
  /// within `work_bytes`. They stay to be read by `next`.
  std::optional<io::batch_view> whole(std::size_t work_bytes);

  /// Reads all that is left into an aggregator or a grouped_table.
  template <class Table>
  void add_to(Table& table) {
    for (io::batch_view rows; !(rows = next()).front().empty();)
      table.add(rows, run_.order(), position_);
  }

 private:
  /// A batch without rows marks the end of an input.
  struct piece {
    io::batch rows;
    std::uint64_t file_bytes;
    std::uint64_t position;
  };

  std::optional<piece> read_piece();
  /// Replaces `rows_` with the next.
  void fetch();

  session& run_;
  std::span<input> inputs_;
  std::span<input> unread_;
  std::size_t most_bytes_;
  /// Of the input that is being read.
  std::uint64_t rows_read_ = 0;
  /// Of the first row of the last batch, as `session::first_position` counts.
  std::uint64_t position_ = 0;
  std::optional<order_check> order_;
  io::batch rows_;
  /// Whether `next` is still to give them.
  bool are_rows_new_ = false;
  read_ahead<piece> pieces_;
};

/// For rows that are done with one batch at a time.
inline row_reader streamed(session& run, input& from) {
  return {run, {&from, 1}, detail::operand::only, 2 * run.room().piece_bytes()};
}

/// Whether the inputs are text whose rows can be folded where they are parsed.
bool can_fold_while_parsing(const session& run, std::span<input> inputs);

/// Adds all the inputs' rows to `totals`, each input in the way that suits it.
void fold_inputs(session& run, std::span<input> inputs, stream::aggregator& totals);

}  // namespace kvtool::cli
