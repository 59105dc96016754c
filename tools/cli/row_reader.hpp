// The rows of inputs in batches that fit the memory limit, and their partial results.
#pragma once

#include "cli/order_check.hpp"
#include "cli/read_ahead.hpp"
#include "cli/session.hpp"
#include "stream/grouped_table.hpp"

namespace kvtool::cli {

/// A batch is the key as one column, and then the values.
class row_reader {
 public:
  /// `which` is what an error about the order calls these inputs.
  row_reader(session& run, std::span<input> inputs, detail::operand which = detail::operand::only);

  /// Nothing at the end.
  std::optional<io::batch> next();
  /// All the rows, if they are one batch of one process that an engine can take within
  /// `work_bytes`. They stay to be read by `next`.
  std::optional<io::batch_view> whole(std::size_t work_bytes);

  /// Reads all that is left.
  void add_to(stream::grouped_table& table);

 private:
  /// A batch without rows marks the end of an input.
  struct piece {
    io::batch rows;
    std::uint64_t file_bytes;
    std::uint64_t position;
  };

  std::optional<piece> read_piece();
  std::optional<io::batch> fetch();

  session& run_;
  std::span<input> inputs_;
  std::span<input> unread_;
  /// Of the input that is being read.
  std::uint64_t rows_read_ = 0;
  /// Of the first row of the last batch, as `session::first_position` counts.
  std::uint64_t position_ = 0;
  std::optional<order_check> order_;
  std::optional<io::batch> fetched_;
  read_ahead<piece> pieces_;
};

/// Whether the inputs are text whose rows can be folded where they are parsed.
bool can_fold_while_parsing(const session& run, std::span<input> inputs);

/// Adds all the inputs' rows to `totals`, each input in the way that suits it.
void fold_inputs(session& run, std::span<input> inputs, stream::aggregator& totals);

}  // namespace kvtool::cli
