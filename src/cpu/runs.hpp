// The runs of equal keys in sorted rows, shared out among threads.
#pragma once

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// `starts(row)` tells whether a row after the first begins a run.
template <class Starts>
class run_finder {
 public:
  run_finder(const context& ctx, std::size_t rows, Starts starts)
      : workers_(ctx, rows), rows_(rows), starts_(starts), heads_(workers_.size() + 1, rows) {
    first_runs_ = workers_.collect(rows, [&](share part) {
      std::size_t found = part.first == 0 && part.last != 0 ? 1 : 0;
      for (std::size_t row = std::max<std::size_t>(part.first, 1); row < part.last; ++row)
        found += starts(row) ? 1 : 0;
      if (found == 0) return found;
      std::size_t head = part.first;
      while (head != 0 && !starts(head)) ++head;
      heads_[part.worker] = head;
      return found;
    });
    to_offsets(first_runs_);
  }

  [[nodiscard]] std::size_t size() const { return first_runs_.back(); }

  /// Calls `work(share, first run, end run)` on each thread, with the runs that start in its share.
  template <class Work>
  void split(Work work) const {
    workers_.split(rows_, [&](share part) {
      work(part, first_runs_[part.worker], first_runs_[part.worker + 1]);
    });
  }

  /// Calls `visit(run, first row, end row)` for each run, on the thread in whose share it starts.
  template <class Visit>
  void for_each(Visit visit) const {
    split([&, starts = starts_](share part, std::size_t run, std::size_t end_run) {
      if (run == end_run) return;
      std::size_t start = heads_[part.worker];
      for (std::size_t row = start + 1; row < part.last; ++row) {
        if (!starts(row)) continue;
        visit(run++, start, row);
        start = row;
      }
      visit(run, start, *std::min_element(heads_.begin() + part.worker + 1, heads_.end()));
    });
  }

 private:
  team workers_;
  std::size_t rows_;
  Starts starts_;
  /// The first row in each share that starts a run, or else `rows_`.
  std::vector<std::size_t> heads_;
  std::vector<std::size_t> first_runs_;
};

/// The `starts` of rows whose keys have the codes `code_at(row)`.
template <class CodeAt>
auto changes_of(CodeAt code_at) {
  return [code_at](std::size_t row) { return code_at(row) != code_at(row - 1); };
}

}  // namespace kvtool::detail::cpu
