// Rows of values grouped by key, ready to be folded.
#pragma once

#include <variant>

#include "cuda/fold/fold_groups.cuh"
#include "cuda/ops/operations.cuh"

namespace kvtool::detail::gpu {

class grouped_rows {
 public:
  /// Writes the distinct keys, and sets the outcome's rows. If `may_reorder`, values that fit the
  /// payload travel with their keys. Otherwise the rows' numbers do.
  grouped_rows(context& ctx, const counted_rows& rows, bool may_reorder, result_column& keys,
               outcome& result);

  /// For keys that should be in order: nothing moves. Waits for the stream, and returns the first
  /// row that is out of order instead if there is one.
  static std::variant<grouped_rows, u64> in_order(context& ctx, const counted_rows& rows,
                                                  result_column& keys, outcome& result);

  /// At most `capacity` of them.
  [[nodiscard]] run_list groups(const outcome& result, std::size_t capacity = unlimited) const {
    return {offsets_.data(), result.rows(smaller(capacity, rows_)), rows_, members_, values_.width};
  }
  [[nodiscard]] column_view values() const { return values_.elements; }

 private:
  grouped_rows(context& ctx, const counted_rows& rows)
      : rows_(rows.keys.rows.most), values_(rows.values), offsets_(ctx, rows_ + 1) {}

  std::size_t rows_;
  value_rows values_;
  buffer<u64> offsets_;
  buffer<std::byte> sorted_;
  index_column members_;
};

}  // namespace kvtool::detail::gpu
