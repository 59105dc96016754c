// Feeds batches to an engine in pieces that fit the budget, and keeps the partial results.
#pragma once

#include "columns/byte_source.hpp"
#include "ops/backends.hpp"
#include "stream/run_set.hpp"

namespace kvtool::detail::stream {

class aggregator {
 public:
  /// `total_bytes` is about what all the batches will come to, or 0 if that is unknown.
  aggregator(const fold_rule& rule, dtype key_type, const budget& room, execution how,
             std::uint64_t total_bytes = 0);

  /// `rows` are the keys and then the values, of which a count needs none. If they are declared
  /// sorted, the caller has checked that. `position` is as for `fold_rule::collapse`.
  void add(const batch_view& rows, input_order order = input_order::any,
           std::uint64_t position = 0);
  /// The next batch is the last, however small a part of the input it is.
  void expect_last() { total_bytes_ = seen_bytes_ = 0; }
  [[nodiscard]] run_report* report() const { return how_.report; }

  // These two are for a count.
  /// Returns the number of tokens.
  std::uint64_t add_text(std::string_view text, const token_options& options);
  /// `advance` hears how many rows each batch had.
  void add_stored(const stored_column& keys, const std::function<void(std::size_t)>& advance);

  run_set runs;

 private:
  /// Call before each batch. An automatic choice moves to the GPU once the whole run is worth it.
  void consider(work_estimate work);

  execution how_;
  bool is_undecided_;
  std::uint64_t total_bytes_;
  std::uint64_t seen_bytes_ = 0;
  std::size_t work_bytes_;
};

}  // namespace kvtool::detail::stream
