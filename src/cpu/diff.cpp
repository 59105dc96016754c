// The difference: order each side, cut both at the same keys, and merge the pieces in parallel.
#include "columns/subtraction.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {
namespace {

template <class Bits>
class joiner {
 public:
  joiner(column_view a, column_view b, join_kind join) : a_(a), b_(b), join_(join) {}

  /// Shares are of the longer side's rows.
  [[nodiscard]] std::size_t rows_to_share() const { return std::max(a_.size, b_.size); }

  /// Calls `visit(code, a's rows, b's rows)` for each kept key of a share, in order.
  template <class Visit>
  void walk(share part, Visit visit) const {
    std::size_t i = cut(a_, part.first);
    std::size_t j = cut(b_, part.first);
    const std::size_t a_end = cut(a_, part.last);
    const std::size_t b_end = cut(b_, part.last);
    while (i < a_end || j < b_end) {
      const Bits code = j == b_end || (i < a_end && a_[i] <= b_[j]) ? a_[i] : b_[j];
      row_range in_a{i, 0};
      row_range in_b{j, 0};
      for (; i < a_end && a_[i] == code; ++i) ++in_a.size;
      for (; j < b_end && b_[j] == code; ++j) ++in_b.size;
      if (join_keeps(join_, in_a.size != 0, in_b.size != 0)) visit(code, in_a, in_b);
    }
  }

 private:
  [[nodiscard]] std::size_t cut(key_span<Bits> side, std::size_t row) const {
    if (row == 0) return 0;
    if (row == rows_to_share()) return side.size;
    const Bits code = (a_.size >= b_.size ? a_ : b_)[row];
    return partition_point(0, side.size, [&](std::size_t i) { return side[i] < code; });
  }

  key_span<Bits> a_;
  key_span<Bits> b_;
  join_kind join_;
};

template <class Bits>
column_table subtract(const context& ctx, const ordered_rows& a, const ordered_rows& b,
                      join_kind join) {
  const joiner<Bits> merged(a.keys(), b.keys(), join);
  const team workers(ctx, merged.rows_to_share());
  auto offsets = workers.collect(merged.rows_to_share(), [&](share part) {
    std::size_t rows = 0;
    merged.walk(part, [&](Bits, row_range, row_range) { ++rows; });
    return rows;
  });
  to_offsets(offsets);

  const std::size_t rows = offsets.back();
  column_table result{column(a.keys().type(), rows),
                      column(difference_type(a.values().type(), b.values().type()), rows)};
  const key_writer<Bits> keys(result.keys.bytes(), result.keys.type());
  const subtraction values{a.values(), b.values(), result.values.type(), result.values.bytes()};
  const auto overflows = workers.collect(merged.rows_to_share(), [&](share part) {
    std::size_t row = offsets[part.worker];
    std::size_t overflow = rows;
    merged.walk(part, [&](Bits code, row_range in_a, row_range in_b) {
      keys.put(row, code);
      if (!values.put(row, in_a, in_b)) overflow = std::min(overflow, row);
      ++row;
    });
    return overflow;
  });
  if (const std::size_t row = std::ranges::min(overflows); row != rows) {
    fail_result_overflow(describe(result.keys, row), dtype::i64);
  }
  return result;
}

}  // namespace

column_table diff(const context& ctx, table_view a, table_view b, const diff_options& options) {
  const ordered_rows left(ctx, a, options.order, operand::first);
  const ordered_rows right(ctx, b, options.order, operand::second);
  ctx.note("merge");
  return with_bits(a.keys.type(), [&]<class Bits>(Bits) {
    return subtract<Bits>(ctx, left, right, options.join);
  });
}

}  // namespace kvtool::detail::cpu
