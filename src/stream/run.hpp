// A partial result that is read once from front to back, from memory or from a spill file.
#pragma once

#include <optional>

#include "os/batch_spool.hpp"

namespace kvtool::detail::stream {

class run {
 public:
  /// Each key has `width` words of state.
  run(column_table rows, std::size_t width) : front_(std::move(rows)), width_(width) {}

  [[nodiscard]] bool empty() const { return at_ == front_.keys.size() && !is_spilled(); }
  [[nodiscard]] bool is_spilled() const { return rest_ && !rest_->empty(); }
  [[nodiscard]] std::size_t held_bytes() const;

  /// Adds rows at the end, in memory until the run has been spilled.
  void append(table_view rows);
  /// Moves the rows to `file`, in blocks of about `block_bytes`.
  void spill(std::shared_ptr<byte_spool> file, std::size_t block_bytes);

  /// About `bytes` of the next rows, and at least one if there are any. They stay until consumed.
  table_view peek(std::size_t bytes);
  /// Whether no rows follow the next `rows`.
  [[nodiscard]] bool ends_after(std::size_t rows) const {
    return at_ + rows == front_.keys.size() && !is_spilled();
  }
  void consume(std::size_t rows) { at_ += rows; }
  /// The next rows: all that are in memory, without a copy, or else about `bytes` of them.
  column_table take(std::size_t bytes);

 private:
  [[nodiscard]] table_view unread() const;

  column_table front_;
  std::size_t at_ = 0;
  std::size_t width_;
  std::optional<batch_spool> rest_;
  std::size_t block_bytes_ = 0;
};

/// The first rows that take about `bytes`, and at least one if there are any.
table_view leading_rows(table_view rows, std::size_t bytes, std::size_t width);
void append(column_table& to, table_view rows);

}  // namespace kvtool::detail::stream
