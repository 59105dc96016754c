// The difference: order each side, cut both at the same keys, and merge the pieces in parallel.
#include <kvtool/detail/rules/bisect.hpp>

#include "columns/subtraction.hpp"
#include "cpu/operations.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Calls `visit(code, a's rows, b's rows)` for each kept key in a share of the longer side's rows.
template <class Bits, class Visit>
void walk(key_span<Bits> a, key_span<Bits> b, join_kind join, share part, Visit visit) {
  const auto cut = [longer = a.size >= b.size ? a : b](key_span<Bits> side, std::size_t row) {
    if (row == 0 || row == longer.size) return row == 0 ? 0 : side.size;
    return partition_point<std::size_t>(0, side.size,
                                        [&](std::size_t i) { return side[i] < longer[row]; });
  };
  const std::size_t a_end = cut(a, part.last);
  const std::size_t b_end = cut(b, part.last);
  for (std::size_t i = cut(a, part.first), j = cut(b, part.first); i < a_end || j < b_end;) {
    const Bits code = j == b_end || (i < a_end && a[i] <= b[j]) ? a[i] : b[j];
    row_range in_a{i, 0};
    row_range in_b{j, 0};
    for (; i < a_end && a[i] == code; ++i) ++in_a.size;
    for (; j < b_end && b[j] == code; ++j) ++in_b.size;
    if (join_keeps(join, in_a.size != 0, in_b.size != 0)) visit(code, in_a, in_b);
  }
}

/// One side in key order. A single value moves with its key, and a wider row stays where it is.
struct ordered_side {
  ordered_side(const context& ctx, column_view given, value_rows values, input_order order,
               operand which)
      : keys(given), cells(values.elements), width(values.width) {
    if (ascends(ctx, keys, order, which)) return;
    moved = in_key_order(ctx, keys, width == 1 ? values.elements : column_view());
    keys = moved.keys;
    if (width == 1) cells = moved.values.view();
  }

  /// Copies one column of some wider rows, so that they lie side by side.
  value_reader side_by_side(row_range rows, std::size_t part, host_memory& copy) const {
    const auto* origins = typed<std::size_t>(moved.values.view().bytes());
    value_reader reader = cells;
    copy.reserve(rows.size * reader.width);
    for (std::size_t i = 0; i < rows.size; ++i) {
      const std::size_t row = origins != nullptr ? origins[rows.first + i] : rows.first + i;
      store_bits(copy.data(), reader.width, i,
                 load_bits(reader.bytes, reader.width, row * width + part));
    }
    reader.bytes = copy.data();
    return reader;
  }

  column_view keys;
  value_reader cells;
  std::size_t width;
  column_table moved;
};

template <class Bits>
column_table subtract(const context& ctx, const ordered_side& a, const ordered_side& b,
                      join_kind join, lowest_row& overflow) {
  const std::size_t width = a.width;
  const key_span<Bits> a_keys(a.keys);
  const key_span<Bits> b_keys(b.keys);
  const std::size_t longer = std::max(a_keys.size, b_keys.size);
  const team workers(ctx, longer * width);
  auto offsets = workers.collect(longer, [&](share part) {
    std::size_t rows = 0;
    walk(a_keys, b_keys, join, part, [&](Bits, row_range, row_range) { ++rows; });
    return rows;
  });
  to_offsets(offsets);

  const std::size_t rows = offsets.back();
  const dtype type = difference_type(a.cells.type, b.cells.type);
  column_table result{column(a.keys.type(), rows), column(type, rows * width)};
  const key_writer<Bits> keys(result.keys.bytes(), result.keys.type());
  const subtraction singles{a.cells, b.cells, type, result.values.bytes()};
  workers.split(longer, [&](share part) {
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
    walk(a_keys, b_keys, join, part, [&](Bits code, row_range in_a, row_range in_b) {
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
