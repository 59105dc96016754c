// A reduction in three steps that lose nothing: a batch collapses to a partial result, partial
// results combine, and the last is finished.
//
// A partial result has ascending, distinct keys, and for each a state of `width` 64-bit words. A
// state is a count, the rank of an extreme, or an unrounded sum with, for a mean, its count.
#pragma once

#include <kvtool/host.hpp>

namespace kvtool::detail::stream {

class fold_rule {
 public:
  /// The values' type does not matter to a count.
  fold_rule(reduce_op op, dtype values)
      : op_(op), values_(op == reduce_op::count ? dtype::i64 : values) {}

  bool operator==(const fold_rule&) const = default;

  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] dtype result_type() const;
  [[nodiscard]] column_table empty(dtype keys) const {
    return {column(keys, 0), column(state_type, 0)};
  }

  [[nodiscard]] column_table collapse(table_view rows, input_order order, execution how) const;
  /// `parts` is partial results, one after another.
  [[nodiscard]] column_table combine(table_view parts) const;
  /// Throws overflow_error for a sum that does not fit.
  [[nodiscard]] column_table finish(column_table partial) const;

  static constexpr dtype state_type = dtype::i64;

 private:
  /// Calls `work` with a state whose `+` combines.
  template <class Work>
  decltype(auto) with_state(Work work) const;

  reduce_op op_;
  dtype values_;
};

}  // namespace kvtool::detail::stream
