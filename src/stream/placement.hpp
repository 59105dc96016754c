// Which backend works on a run's batches, and how much one call of it may take.
#pragma once

#include "ops/backends.hpp"
#include "stream/budget.hpp"

namespace kvtool::detail::stream {

/// `wanted`, except that an automatic choice stays on the CPU if the limit has no room for a GPU.
backend affordable(backend wanted, const budget& room);

std::size_t work_bytes_on(backend where, const budget& room);

class placement {
 public:
  /// `total_bytes` is about what all the batches will come to, or 0 if that is unknown.
  placement(execution how, budget room, std::uint64_t total_bytes = 0);

  /// Call before each batch. An automatic choice moves to the GPU once the whole run is worth it.
  void consider(work_estimate batch);
  /// The next batch is the last, however small a part of the input it is.
  void expect_last() { total_bytes_ = seen_bytes_ = 0; }
  [[nodiscard]] execution how() const { return how_; }
  [[nodiscard]] std::size_t work_bytes() const { return work_bytes_; }

 private:
  execution how_;
  budget room_;
  bool undecided_;
  std::uint64_t total_bytes_;
  std::uint64_t seen_bytes_ = 0;
  std::size_t work_bytes_;
};

}  // namespace kvtool::detail::stream
