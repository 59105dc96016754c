#pragma once

#include <functional>

#include "stream/budget.hpp"
#include "stream/fold_rule.hpp"

namespace kvtool::detail::stream {

/// Each key's `fold_rule::totals`, from rows that come in key order. Nothing is spilled: all that
/// waits is one step, whose last key may go on in the next.
class sorted_totals {
 public:
  /// It gives the keys and then the values, and nothing at the end.
  using row_source = std::function<std::optional<batch>()>;

  sorted_totals(row_source source, const std::vector<dtype>& values, const budget& room,
                execution how);

  /// There may be no rows even though more follow, and there are no columns at the end.
  batch next();

 private:
  /// The next rows as a partial result. Unset at the end.
  std::optional<column_table> collapse_more();

  row_source source_;
  std::size_t columns_;
  fold_rule rule_;
  std::size_t step_bytes_;
  execution how_;
  std::optional<batch> rows_;
  std::size_t at_ = 0;
  std::optional<column_table> waiting_;
};

}  // namespace kvtool::detail::stream
