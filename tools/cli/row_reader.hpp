// The rows of inputs in batches that fit the memory limit, and their partial results.
#pragma once

#include "cli/order_check.hpp"
#include "cli/read_ahead.hpp"
#include "cli/session.hpp"

namespace kvtool::cli {

class row_reader {
 public:
  /// `which` is what an error about the order calls these inputs.
  row_reader(session& run, std::span<input> inputs, detail::operand which = detail::operand::only);

  /// Nothing at the end.
  std::optional<column_table> next();
  /// All the rows, if they are one batch of one process that an engine can take within
  /// `work_bytes`. They stay to be read by `next`.
  std::optional<table_view> whole(std::size_t work_bytes);

  /// Reads all that is left, into partial results of `op`.
  stream::run_set aggregate(reduce_op op);

 private:
  /// A batch without rows marks the end of an input.
  struct piece {
    column_table rows;
    std::uint64_t file_bytes;
  };

  std::optional<piece> read_piece();
  std::optional<column_table> fetch();

  session& run_;
  std::span<input> inputs_;
  std::span<input> unread_;
  std::optional<order_check> order_;
  std::optional<column_table> fetched_;
  read_ahead<piece> pieces_;
};

/// Partial counts of the inputs' keys. Text and plain arrays go to the engine as they are.
stream::run_set count_keys(session& run, std::span<input> inputs);

}  // namespace kvtool::cli
