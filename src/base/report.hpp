// Filling in a run_report, when the caller asked for one.
#pragma once

#include <kvtool/host.hpp>

#include <algorithm>
#include <chrono>
#include <string_view>

namespace kvtool::detail {

inline void note_path(run_report* report, std::string_view algorithm) {
  if (report == nullptr) return;
  if (std::find(report->path.begin(), report->path.end(), algorithm) == report->path.end()) {
    report->path.emplace_back(algorithm);
  }
}

/// Adds its own lifetime to a stage.
class stage_timer {
 public:
  stage_timer(run_report* report, std::string_view name) : report_(report) {
    if (report == nullptr) return;
    while (stage_ < report->stages.size() && report->stages[stage_].name != name) ++stage_;
    if (stage_ == report->stages.size()) report->stages.push_back({std::string(name), 0});
  }
  stage_timer(const stage_timer&) = delete;
  stage_timer& operator=(const stage_timer&) = delete;
  ~stage_timer() {
    if (report_ == nullptr) return;
    report_->stages[stage_].seconds += std::chrono::duration<double>(clock::now() - start_).count();
  }

 private:
  using clock = std::chrono::steady_clock;

  run_report* report_;
  std::size_t stage_ = 0;
  clock::time_point start_ = clock::now();
};

}  // namespace kvtool::detail
