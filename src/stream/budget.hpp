// How a memory limit is divided. At the peak a batch is being worked on, the next is being read,
// and earlier results are held. Merging comes later, and may use it all.
#pragma once

#include <kvtool/accumulator.hpp>
#include <kvtool/detail/rules/bisect.hpp>

#include <algorithm>

#include "columns/batch.hpp"

namespace kvtool::detail::stream {

struct budget {
  /// A lower limit is raised to this, which a process takes many times over in any case.
  static constexpr std::size_t least_bytes = std::size_t{64} << 10;

  explicit budget(const resources& limits, std::size_t processes = 1);

  /// For one of several that share this.
  [[nodiscard]] budget divided(std::size_t ways) const {
    budget part = *this;
    part.bytes = std::max(least_bytes / 2, bytes / ways);
    return part;
  }

  /// One batch as read. A larger one would only delay the first results.
  [[nodiscard]] std::size_t batch_bytes() const {
    return std::min(bytes / 6, std::size_t{1} << 30);
  }
  /// The scratch and result of one call of an engine.
  [[nodiscard]] std::size_t work_bytes() const { return bytes / 2; }
  [[nodiscard]] std::size_t work_bytes_on(backend where) const;
  /// `wanted`, except that an automatic choice stays on the CPU if there is no room for a GPU.
  [[nodiscard]] backend affordable(backend wanted) const;
  /// Partial results in memory, beyond which they are merged or spilled.
  [[nodiscard]] std::size_t held_bytes() const { return bytes / 8; }
  /// The rows of one step of a merge, which takes about five times as much. Two merges may run
  /// side by side.
  [[nodiscard]] std::size_t step_bytes() const {
    return std::min(bytes / 14, std::size_t{64} << 20);
  }
  /// How much to take at a time where rows need not meet each other. More would leave the cache.
  [[nodiscard]] std::size_t piece_bytes() const {
    return std::min(step_bytes(), std::size_t{16} << 20);
  }
  /// What a spilled run is written and read in. One merge takes a step's worth of them.
  [[nodiscard]] std::size_t block_bytes() const {
    return std::max<std::size_t>(step_bytes() / 768, 1024);
  }

  std::size_t bytes;
  /// The processes that share this machine.
  std::size_t sharers;
  std::string temp_directory;
};

/// The memory that the rows take.
std::size_t footprint(const batch_view& rows);

/// An estimate from above of what an engine takes to work on keys and then any values, beside the
/// rows themselves. `result_bytes` is what each distinct key gets.
std::size_t working_bytes(const batch_view& rows, std::size_t result_bytes);

/// The most leading rows whose `cost(rows)` is within `bytes`, but at least one if there are any.
template <class Cost>
std::size_t rows_within(std::size_t rows, std::size_t bytes, Cost cost) {
  if (rows <= 1 || cost(rows) <= bytes) return rows;
  return partition_point<std::size_t>(2, rows, [&](std::size_t n) { return cost(n) <= bytes; }) - 1;
}

/// The first rows whose `working_bytes` are within `bytes`.
batch_view leading_piece(const batch_view& rows, std::size_t result_bytes, std::size_t bytes);

/// Calls `work(piece, its first row)` for one such piece after another.
template <class Work>
void in_pieces(const batch_view& rows, std::size_t result_bytes, std::size_t bytes, Work work) {
  for (std::size_t first = 0, size = rows.front().size(); first < size;) {
    const batch_view piece = leading_piece(slice(rows, first, size - first), result_bytes, bytes);
    work(piece, std::exchange(first, first + piece.front().size()));
  }
}

}  // namespace kvtool::detail::stream
