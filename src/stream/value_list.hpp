// Results that no state of a fixed size can hold: quantiles, the standard deviation and the number
// of distinct values. Each key is joined to each of its values, and those pairs are counted as keys
// are. So they spill and travel between ranks like any keys, and come back in order.
#pragma once

#include "stream/aggregator.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::detail::stream {

/// One result that a user can ask for.
struct statistic {
  reduce_op op;
  /// Among the value columns. A count without one is of rows.
  std::optional<std::size_t> column = std::nullopt;
  /// For a median: the share of the values that lie below the result.
  double quantile = 0.5;
};

class value_list {
 public:
  /// Strings have only a number of distinct ones.
  value_list(dtype keys, dtype values, std::vector<statistic> results, const budget& room,
             execution how, std::uint64_t total_bytes);

  /// Missing values are passed over.
  void add(table_view rows);
  /// Ends the adding. This rank then has the pairs of its range of keys.
  void share_out(peers& team, column_view splitters);
  /// One column for each result, for the next keys. They have `counts` values, and for a standard
  /// deviation the f64 `means`.
  batch results(column_view counts, column_view means);

 private:
  /// Moves to the next pair.
  void advance();

  /// Of a pair's parts.
  std::vector<dtype> types_;
  std::vector<statistic> results_;
  aggregator pairs_;
  std::optional<merger> sorted_;
  /// The pairs that are being read, as values and their counts.
  column_table current_;
  std::size_t at_ = 0;
};

}  // namespace kvtool::detail::stream
