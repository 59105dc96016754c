#pragma once

#include <functional>
#include <future>
#include <optional>

#include "base/background.hpp"

namespace kvtool::cli {

/// Reads each batch on another thread while the one before it is being worked on.
template <class Batch>
class read_ahead {
 public:
  /// `read` gives nothing at the end, and is not called again.
  explicit read_ahead(std::function<std::optional<Batch>()> read) : read_(std::move(read)) {}

  std::optional<Batch> next() {
    if (at_end()) return std::nullopt;
    std::optional<Batch> batch = std::exchange(ready_, std::nullopt);
    pending_ = reader_.run([this] { ready_ = read_(); });
    return batch;
  }

  /// Waits for the next batch to learn whether there is one.
  bool at_end() {
    if (pending_.valid()) pending_.get();
    if (!std::exchange(started_, true)) ready_ = read_();
    return !ready_;
  }

  /// The next batch, once `at_end` has said that there is one.
  [[nodiscard]] const Batch& peek() const { return ready_.value(); }

 private:
  std::function<std::optional<Batch>()> read_;
  std::future<void> pending_;
  std::optional<Batch> ready_;
  bool started_ = false;
  detail::background reader_;
};

}  // namespace kvtool::cli
