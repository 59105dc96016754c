// Any number of results of any operation for each key of a table that comes in batches.
#pragma once

#include <deque>

#include "stream/value_list.hpp"

namespace kvtool::detail::stream {

class grouped_table {
 public:
  grouped_table(dtype keys, const std::vector<dtype>& values, const std::vector<statistic>& results,
                const budget& room, execution how, std::uint64_t total_bytes);

  /// Set if the rows may be given to this in place of `add`.
  [[nodiscard]] aggregator* folds_only() { return lists_.empty() ? &*folds_ : nullptr; }
  /// As `aggregator::add`.
  void add(const batch_view& rows, input_order order, std::uint64_t position);

  /// Ends the adding. Each rank then has one range of the keys.
  void share_out(peers& team);
  /// The next keys, and their results. No columns at the end.
  batch next();

 private:
  /// Where a result comes from: a fold, or one of a list's operations.
  struct origin {
    std::optional<std::size_t> list;
    std::size_t index;
  };
  struct listed_column {
    std::size_t column;
    std::vector<statistic> results = {};
    /// Among the folds. The count tells the list where each key's values end.
    std::size_t count = 0;
    std::optional<std::size_t> mean = std::nullopt;
    std::optional<value_list> values = std::nullopt;
  };

  std::vector<origin> origins_;
  std::deque<listed_column> lists_;
  std::optional<aggregator> folds_;
  std::optional<merger> merged_;
};

}  // namespace kvtool::detail::stream
