// Feeds batches to an engine in pieces that fit the budget, and keeps the partial results.
#pragma once

#include "columns/byte_source.hpp"
#include "stream/placement.hpp"
#include "stream/run_set.hpp"

namespace kvtool::detail::stream {

class aggregator {
 public:
  aggregator(const fold_rule& rule, dtype key_type, const budget& room, placement where)
      : runs(rule, key_type, room, where.how().report), where_(std::move(where)) {}

  /// `rows` are the keys and then the values, of which a count needs none. If they are declared
  /// sorted, the caller has checked that. `position` is as for `fold_rule::collapse`.
  void add(const batch_view& rows, input_order order = input_order::any,
           std::uint64_t position = 0);
  void expect_last() { where_.expect_last(); }
  void note(std::string_view algorithm) const;

  // These two are for a count.
  /// Returns the number of tokens.
  std::uint64_t add_text(std::string_view text, const token_options& options);
  /// `advance` hears how many rows each batch had.
  void add_stored(const stored_column& keys, const std::function<void(std::size_t)>& advance);

  run_set runs;

 private:
  placement where_;
};

}  // namespace kvtool::detail::stream
