#pragma once

#include "stream/budget.hpp"
#include "stream/fold_rule.hpp"

namespace kvtool::detail::stream {

/// Consecutive partial results, from rows that come in key order. Nothing is spilled: all that
/// waits is one step, whose last key may go on in the next.
class sorted_partials {
 public:
  /// It gives the keys and then the values, and nothing at the end.
  using row_source = std::function<std::optional<batch>()>;

  /// The rule must not need positions.
  sorted_partials(row_source source, fold_rule rule, const budget& room, execution how);

  /// There may be no keys even though more follow, and there are no columns at the end.
  batch next();

 private:
  /// No columns at the end.
  batch collapse_more();

  row_source source_;
  fold_rule rule_;
  std::size_t step_bytes_;
  execution how_;
  std::optional<batch> rows_;
  std::size_t at_ = 0;
  batch waiting_;
};

}  // namespace kvtool::detail::stream
