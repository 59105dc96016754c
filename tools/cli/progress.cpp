#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace kvtool::cli {

progress_bar::progress_bar(bool allowed) : enabled_(allowed && isatty(STDERR_FILENO) != 0) {}

void progress_bar::show(std::string_view stage, std::uint64_t rows, std::optional<double> share) {
  if (!enabled_ || clock::now() < next_) return;
  next_ = clock::now() + std::chrono::milliseconds(100);
  constexpr int cells = 30;
  const double done = std::clamp(share.value_or(0), 0.0, 1.0);
  const std::string bar =
      share
          ? fmt::format(" [{:<{}}] {:3.0f}%",
                        std::string(static_cast<std::size_t>(done * cells), '#'), cells, 100 * done)
          : "";
  std::fputs(
      fmt::format("\r{}{} {:.1f} million rows\x1b[K", stage, bar, static_cast<double>(rows) / 1e6)
          .c_str(),
      stderr);
  visible_ = true;
}

void progress_bar::clear() {
  if (std::exchange(visible_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace kvtool::cli
