// Reductions in three steps that lose nothing: a batch collapses to a partial result, partial
// results combine, and the last is finished.
//
// A partial result has ascending, distinct keys, and for each a state of `width` 64-bit words. A
// state is made of those of columns/folds.hpp and a count, and all zeros is that of no rows.
#pragma once

#include <kvtool/host.hpp>

#include <span>

#include "columns/batch.hpp"

namespace kvtool::detail::stream {

/// One result for each key.
struct aggregate {
  bool operator==(const aggregate&) const = default;

  reduce_op op;
  /// Among the value columns. It does not matter to a count.
  std::size_t column = 0;
};

/// Whether a state of a fixed size holds all that `op` needs.
bool is_foldable(reduce_op op);

class fold_rule {
 public:
  /// Throws invalid_argument unless every operation is foldable.
  fold_rule(std::vector<aggregate> results, std::vector<dtype> values);
  /// The values' type does not matter to a count.
  fold_rule(reduce_op op, dtype values)
      : fold_rule({{op}}, {op == reduce_op::count ? dtype::i64 : values}) {}

  bool operator==(const fold_rule& other) const {
    return results_ == other.results_ && values_ == other.values_;
  }

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] dtype result_type(std::size_t index = 0) const;
  [[nodiscard]] column_table empty(dtype keys) const {
    return {column(keys, 0), column(state_type, 0)};
  }

  [[nodiscard]] column_table collapse(column_view keys, const batch_view& values, input_order order,
                                      execution how) const;
  /// `parts` is partial results, one after another.
  [[nodiscard]] column_table combine(table_view parts) const;

  /// Adds row `rows[i]` of the values, or row i if there are no `rows`, to state `places[i]`.
  void fold(std::byte* states, std::span<const std::uint32_t> places, const batch_view& values,
            const std::uint32_t* rows = nullptr) const;
  /// Adds one state to another.
  void add_state(std::byte* to, const std::byte* from) const;

  /// Throws overflow_error for a sum that does not fit.
  [[nodiscard]] column result(table_view partial, std::size_t index) const;
  /// The keys with the first result.
  [[nodiscard]] column_table finish(column_table partial) const;
  /// For a sum of integers, each key's wide_int as two words. For one of floats, the f64 result.
  [[nodiscard]] column totals(table_view partial, std::size_t index) const;

  static constexpr dtype state_type = dtype::i64;

 private:
  /// The state of one fold. Results share those that they can.
  struct part {
    reduce_op op;
    std::size_t column;
    std::size_t first_word;
    std::size_t words;
    void (*combine)(std::byte* to, const std::byte* from);
  };

  [[nodiscard]] column_table collapse_by_inverse(column_view keys, const batch_view& values,
                                                 execution how) const;

  std::vector<aggregate> results_;
  std::vector<dtype> values_;
  std::vector<part> parts_;
  /// Among the parts: each result's own, and the count of rows if any result needs that.
  std::vector<std::size_t> part_of_;
  std::size_t counting_part_ = 0;
  std::size_t width_ = 0;
};

}  // namespace kvtool::detail::stream
