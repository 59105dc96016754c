#pragma once

#include <kvtool/column.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>
#include <kvtool/options.hpp>

#include <functional>

namespace kvtool::detail {

/// Sets 64-bit totals to zero, on all threads.
void clear_totals(column& totals);

/// Copies the total of each distinct key to totals[key - min], on all threads. Returns whether any
/// key had no place there.
bool spread_totals(table_view sparse, wide_int min, column& totals);

/// Spreads a sparse result, given in ascending batches, over the bins of a dense histogram.
class dense_rows {
 public:
  /// `emit` gets the totals of up to `piece_bins` bins from `first_bin` on.
  using emitter = std::function<void(std::uint64_t first_bin, column_view totals)>;

  dense_rows(const dense_options& options, dtype total_type, std::size_t piece_bins, emitter emit);

  /// Throws as `host::dense_histogram` does, before it emits any of the batch.
  void add(table_view batch);
  void finish();
  /// As given, or as many as the keys have needed so far.
  [[nodiscard]] std::uint64_t bins() const { return bins_; }

 private:
  void flush(std::size_t bins);

  dense_options options_;
  emitter emit_;
  column piece_;
  std::uint64_t first_bin_ = 0;
  std::uint64_t bins_;
};

}  // namespace kvtool::detail
