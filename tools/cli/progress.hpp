#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kvtool::cli {

/// One line on standard error, if that is a terminal and the run is a long one.
class progress_bar {
 public:
  explicit progress_bar(bool allowed);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar() { clear(); }

  /// `share` is from 0 to 1, and unset where the end is unknown.
  void show(std::string_view stage, std::uint64_t rows, std::optional<double> share);
  void clear();

 private:
  using clock = std::chrono::steady_clock;

  bool enabled_;
  bool visible_ = false;
  clock::time_point next_ = clock::now() + std::chrono::milliseconds(500);
};

}  // namespace kvtool::cli
