// A partial result that is read once from front to back, from memory or from a spill file.
#pragma once

#include <optional>

#include "os/batch_spool.hpp"
#include "stream/partial.hpp"

namespace kvtool::detail::stream {

class run {
 public:
  explicit run(batch rows) : front_(std::move(rows)) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): a deque's may throw.
  run(run&&) = default;
  run& operator=(run&&) = default;

  [[nodiscard]] bool empty() const { return ends_after(0); }
  [[nodiscard]] bool is_spilled() const { return rest_ && !rest_->empty(); }
  [[nodiscard]] std::size_t held_bytes() const;
  /// Reading a spilled run takes at least this much.
  [[nodiscard]] std::size_t largest_block() const { return largest_block_; }

  /// Adds rows at the end, in memory until the run has been spilled.
  void append(batch_view rows);
  /// Moves the rows to `file`, in blocks of about `block_bytes`.
  void spill(std::shared_ptr<byte_spool> file, std::size_t block_bytes);

  /// About `bytes` of the next rows, and at least one if there are any. They stay until consumed.
  batch_view peek(std::size_t bytes);
  /// Whether no rows follow the next `rows`.
  [[nodiscard]] bool ends_after(std::size_t rows) const {
    return at_ + rows == keys_in(front_) && !is_spilled();
  }
  void consume(std::size_t rows) { at_ += rows; }
  /// The next rows: all that are in memory, without a copy, or else about `bytes` of them.
  batch take(std::size_t bytes);

 private:
  [[nodiscard]] batch_view unread() const;

  batch front_;
  std::size_t at_ = 0;
  std::optional<batch_spool> rest_;
  std::size_t block_bytes_ = 0;
  std::size_t largest_block_ = 0;
};

}  // namespace kvtool::detail::stream
