#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>

#include "columns/key_maps.hpp"

namespace kvtool::detail {

/// Ask this before starting any team: it also makes teams safe in a child of `fork`.
std::size_t most_threads();

/// While it lives, parallel work that this thread starts calls `check` now and then, on this
/// thread. If that throws, the work ends early.
class interruption_point {
 public:
  explicit interruption_point(void (*check)());
  interruption_point(const interruption_point&) = delete;
  interruption_point& operator=(const interruption_point&) = delete;
  ~interruption_point();

  static void pass();
};

/// Waking a thread costs more than moving less than this, and far more on a busy machine.
inline std::size_t threads_for_bytes(std::size_t bytes) {
  return std::min(most_threads(), bytes >> 18);
}

/// Calls `work(task)` for each task, handing them out as threads come free. If any throw, the error
/// of the lowest task is thrown when those before it have ended, so it does not depend on timing.
template <class Work>
void parallel_for(std::size_t tasks, Work work, std::size_t threads = most_threads()) {
  if (tasks < 2 || threads < 2) {
    for (std::size_t task = 0; task < tasks; ++task) {
      interruption_point::pass();
      work(task);
    }
    return;
  }
  std::exception_ptr failure;
  std::atomic<std::size_t> failed_task = tasks;
#pragma omp parallel for schedule(dynamic) num_threads(std::min(tasks, threads))
  for (std::size_t task = 0; task < tasks; ++task) {
    if (task > failed_task.load(std::memory_order_relaxed)) continue;
    try {
      interruption_point::pass();
      work(task);
    } catch (...) {
#pragma omp critical(kvtool_parallel_for)
      if (task < failed_task) {
        failed_task = task;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Calls `work(row)` for each row, in pieces large enough to be worth handing to a thread.
template <class Work>
void parallel_rows(std::size_t rows, Work work) {
  constexpr std::size_t piece_rows = std::size_t{1} << 16;
  parallel_for(divide_up(rows, piece_rows), [&](std::size_t piece) {
    // No store can alias a copy, so what it captured stays in registers.
    const Work own = work;
    const std::size_t end = std::min(rows, (piece + 1) * piece_rows);
    for (std::size_t row = piece * piece_rows; row < end; ++row) own(row);
  });
}

}  // namespace kvtool::detail
