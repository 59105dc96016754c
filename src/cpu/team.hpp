// The threads that work on one call.
#pragma once

#include <kvtool/detail/host_memory.hpp>
#include <kvtool/host.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "base/tuning.hpp"

namespace kvtool::detail::cpu {

struct context {
  void note(std::string_view algorithm) const { note_path(report, algorithm); }

  tuning thresholds;
  run_report* report = nullptr;
};

struct share {
  std::size_t worker;
  std::size_t first;
  std::size_t last;
};

class team {
 public:
  /// As many threads as OpenMP allows and `rows` can keep busy.
  team(const context& ctx, std::size_t rows)
      : size_(std::clamp<std::size_t>(rows / ctx.thresholds.parallel_rows, 1, most_threads())) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Work>
  void for_each(std::size_t tasks, Work work) const {
    parallel_for(tasks, work, size_);
  }

  /// Calls `work(share)` for one equal share of `rows` per thread.
  template <class Work>
  void split(std::size_t rows, Work work) const {
    const auto start = [&](std::size_t worker) {
      return rows / size_ * worker + std::min(worker, rows % size_);
    };
    for_each(size_,
             [&](std::size_t worker) { work(share{worker, start(worker), start(worker + 1)}); });
  }

  /// The same, collecting what each call returns.
  template <class Work>
  auto collect(std::size_t rows, Work work) const {
    std::vector<decltype(work(share{}))> results(size_);
    split(rows, [&](share part) { results[part.worker] = work(part); });
    return results;
  }

 private:
  std::size_t size_;
};

/// The lowest of the rows that threads report.
class lowest_row {
 public:
  void report(std::size_t row) {
    for (std::size_t seen = row_; row < seen && !row_.compare_exchange_weak(seen, row);) {
    }
  }
  [[nodiscard]] std::optional<std::size_t> row() const {
    return row_ != unlimited ? std::optional(row_.load()) : std::nullopt;
  }

 private:
  std::atomic<std::size_t> row_ = unlimited;
};

/// Replaces sizes with the total before each, and appends the grand total.
inline void to_offsets(std::vector<std::size_t>& sizes) {
  sizes.push_back(0);
  std::exclusive_scan(sizes.begin(), sizes.end(), sizes.begin(), std::size_t{0});
}

/// Uninitialised scratch memory.
template <class T>
class buffer {
 public:
  explicit buffer(std::size_t size = 0) : memory_(size * sizeof(T)) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const { return memory_.capacity() / sizeof(T); }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  host_memory memory_;
};

}  // namespace kvtool::detail::cpu
