// The runs of equal keys in sorted rows, shared out among threads.
#pragma once

#include <ranges>

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// The first index in [first, last) where `before` is false, or `last`.
template <class Predicate>
std::size_t partition_point(std::size_t first, std::size_t last, Predicate before) {
  const auto rows = std::views::iota(first, last);
  return first +
         static_cast<std::size_t>(std::ranges::partition_point(rows, before) - rows.begin());
}

/// `code_at(row)` gives anything that compares with `==`.
template <class CodeAt>
class run_finder {
 public:
  run_finder(const context& ctx, std::size_t rows, CodeAt code_at)
      : workers_(ctx, rows), rows_(rows), code_at_(code_at) {
    first_runs_ = workers_.collect(rows, [&](share part) {
      std::size_t starts = part.first == 0 && part.last != 0 ? 1 : 0;
      for (std::size_t row = std::max<std::size_t>(part.first, 1); row < part.last; ++row) {
        starts += code_at(row) == code_at(row - 1) ? 0 : 1;
      }
      return starts;
    });
    to_offsets(first_runs_);
  }

  [[nodiscard]] std::size_t size() const { return first_runs_.back(); }

  /// Calls `visit(run, first row, end row)` for each run, on the thread in whose share it starts.
  template <class Visit>
  void for_each(Visit visit) const {
    workers_.split(rows_, [&, code_at = code_at_](share part) {
      std::size_t run = first_runs_[part.worker];
      if (run == first_runs_[part.worker + 1]) return;
      std::size_t start = part.first == 0 ? 0 : end_of_run(part.first - 1);
      for (std::size_t row = start + 1; row < part.last; ++row) {
        if (code_at(row) == code_at(row - 1)) continue;
        visit(run++, start, row);
        start = row;
      }
      visit(run, start, end_of_run(start));
    });
  }

 private:
  [[nodiscard]] std::size_t end_of_run(std::size_t row) const {
    return partition_point(row, rows_, [&](std::size_t i) { return code_at_(i) == code_at_(row); });
  }

  team workers_;
  std::size_t rows_;
  CodeAt code_at_;
  std::vector<std::size_t> first_runs_;
};

}  // namespace kvtool::detail::cpu
