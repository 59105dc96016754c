// Any number of results of any operation for each key of a table that comes in batches.
#pragma once

#include <deque>

#include "stream/peers.hpp"
#include "stream/value_list.hpp"

namespace kvtool::detail::stream {

class grouped_table {
 public:
  grouped_table(dtype keys, const std::vector<dtype>& values, const std::vector<aggregate>& results,
                const budget& room, const std::function<placement(const budget&)>& place);

  /// Set if the order of the rows does not matter, and they may be given to this in place of `add`.
  [[nodiscard]] aggregator* folds_only() { return lists_.empty() ? &folds_ : nullptr; }
  /// `rows` are the keys and then the values. `position` is as for a value_list.
  void add(const batch_view& rows, std::uint64_t position, input_order order);
  void make_room() { folds_.runs.make_room(); }

  /// Ends the adding. Each rank then has one range of the keys, the same for all the tables.
  static void share_out(peers& team, const std::vector<grouped_table*>& tables);

  enum class sums : std::uint8_t { finished, as_totals };
  /// The next keys, and their results. No columns at the end.
  batch next(sums form = sums::finished);

 private:
  /// Where a result comes from: a fold, or one of a list's operations.
  struct origin {
    std::optional<std::size_t> list;
    std::size_t index;
  };
  struct listed_column {
    std::size_t column;
    /// Its floats are listed as bits, since `first` and `last` keep the sign of a zero.
    bool as_bits;
    std::vector<reduce_op> ops = {};
    /// Among the folds.
    std::optional<std::size_t> mean = std::nullopt;
  };
  struct plan {
    plan(const std::vector<aggregate>& results, const std::vector<dtype>& values);

    std::vector<aggregate> folds;
    std::vector<listed_column> listed;
    std::vector<origin> origins;
  };

  plan plan_;
  budget room_;
  aggregator folds_;
  std::deque<value_list> lists_;
  std::optional<merger> merged_;
};

}  // namespace kvtool::detail::stream
