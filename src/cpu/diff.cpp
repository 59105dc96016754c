// The difference: order each side, cut both at the same keys, and merge the pieces in parallel.
#include "columns/select_rows.hpp"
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

/// One side in key order. A single value moves with its key, and a wider row stays where it is.
struct ordered_side {
  ordered_side(const context& ctx, column_view keys, value_rows values, input_order order,
               operand which)
      : cells(values.elements),
        width(values.width),
        numbers(row_numbers(width == 1 ? 0 : keys.size())),
        sorted(ctx, {keys, width == 1 ? values.elements : numbers.view()}, order, which) {}

  /// Copies one column of some wider rows, so that they lie side by side.
  value_reader side_by_side(row_range rows, std::size_t part, host_memory& copy) const {
    const auto* origins = typed<std::int64_t>(sorted.values().bytes()) + rows.first;
    value_reader reader = cells;
    copy.reserve(rows.size * reader.width);
    for (std::size_t i = 0; i < rows.size; ++i)
      store_bits(copy.data(), reader.width, i,
                 load_bits(reader.bytes, reader.width, origins[i] * width + part));
    reader.bytes = copy.data();
    return reader;
  }

  value_reader cells;
  std::size_t width;
  column numbers;
  ordered_rows sorted;
};

template <class Bits>
column_table subtract(const context& ctx, const ordered_side& a, const ordered_side& b,
                      join_kind join, lowest_row& overflow) {
  const std::size_t width = a.width;
  const joiner<Bits> merged(a.sorted.keys(), b.sorted.keys(), join);
  const team workers(ctx, merged.rows_to_share() * width);
  auto offsets = workers.collect(merged.rows_to_share(), [&](share part) {
    std::size_t rows = 0;
    merged.walk(part, [&](Bits, row_range, row_range) { ++rows; });
    return rows;
  });
  to_offsets(offsets);

  const std::size_t rows = offsets.back();
  const dtype type = difference_type(a.cells.type, b.cells.type);
  column_table result{column(a.sorted.keys().type(), rows), column(type, rows * width)};
  const key_writer<Bits> keys(result.keys.bytes(), result.keys.type());
  const subtraction singles{a.sorted.values(), b.sorted.values(), type, result.values.bytes()};
  workers.split(merged.rows_to_share(), [&](share part) {
    host_memory left;
    host_memory right;
    const auto put_wide = [&](std::size_t row, row_range in_a, row_range in_b) {
      bool all_fit = true;
      for (std::size_t i = 0; i < width; ++i) {
        const subtraction values{a.side_by_side(in_a, i, left), b.side_by_side(in_b, i, right),
                                 type, singles.out};
        all_fit &= values.put(row * width + i, {0, in_a.size}, {0, in_b.size});
      }
      return all_fit;
    };
    std::size_t row = offsets[part.worker];
    merged.walk(part, [&](Bits code, row_range in_a, row_range in_b) {
      keys.put(row, code);
      if (!(width == 1 ? singles.put(row, in_a, in_b) : put_wide(row, in_a, in_b)))
        overflow.report(row);
      ++row;
    });
  });
  return result;
}

}  // namespace

column_table diff(const context& ctx, const key_codes& keys, value_rows a, value_rows b,
                  const diff_options& options, lowest_row& overflow) {
  const ordered_side left(ctx, keys.first.view, a, options.order, operand::first);
  const ordered_side right(ctx, keys.second.view, b, options.order, operand::second);
  ctx.note("merge");
  return with_bits(keys.first.view.type(), [&]<class Bits>(Bits) {
    return subtract<Bits>(ctx, left, right, options.join, overflow);
  });
}

}  // namespace kvtool::detail::cpu
