// Results that no state of a fixed size can hold: the first, last, median, standard deviation and
// number of distinct values. Each key is joined to each of its values, and those pairs are counted
// as keys are. So they spill and travel between ranks like any keys, and come back in order.
#pragma once

#include "stream/aggregator.hpp"

namespace kvtool::detail::stream {

class value_list {
 public:
  /// Strings have only a first, a last and a number of distinct ones. Values that are listed
  /// `as_bits` have only the first two.
  value_list(dtype keys, dtype values, bool as_bits, std::vector<reduce_op> ops, const budget& room,
             placement where);

  /// `position` is the first row's place in all the input, or any number that is in that order.
  void add(table_view rows, std::uint64_t position);
  [[nodiscard]] run_set& pairs() { return pairs_.runs; }
  /// For each of `keys`, a string above all its pairs and below those of any greater key.
  static column bounds_for(column_view keys);

  /// Reading begins with the merged `pairs`.
  void start(merger sorted) { sorted_ = std::move(sorted); }
  /// One column for each operation, for the next keys. They have `counts` rows, and for a standard
  /// deviation the f64 `means`.
  batch results(column_view counts, column_view means);

 private:
  /// Moves to the next pair.
  void advance();

  dtype value_type_;
  /// Of a pair's parts.
  std::vector<dtype> types_;
  std::vector<reduce_op> ops_;
  bool needs_positions_;
  aggregator pairs_;
  std::optional<merger> sorted_;
  /// Of the pairs that are being read: each one's value, count, and first and last position.
  batch current_;
  std::size_t at_ = 0;
};

}  // namespace kvtool::detail::stream
