#pragma once

#include "stream/budget.hpp"
#include "stream/fold_rule.hpp"

namespace kvtool::detail::stream {

/// Consecutive partial results, from rows that come in key order. Nothing is spilled: all that
/// waits is one step, whose last key may go on in the next.
class sorted_partials {
 public:
  /// The rule must not need positions.
  sorted_partials(row_source rows, fold_rule rule, const budget& room, execution how);

  /// No keys at the end.
  batch next();

 private:
  batch collapse_more();

  cursor rows_;
  fold_rule rule_;
  std::size_t step_bytes_;
  execution how_;
  batch waiting_;
};

}  // namespace kvtool::detail::stream
