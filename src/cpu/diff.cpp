// The difference: order each side, cut both at the same keys, and merge the pieces in parallel.
// Rows of values are grouped instead.
#include "columns/subtraction.hpp"
#include "cpu/codes.hpp"
#include "cpu/groups.hpp"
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
                      join_kind join, lowest_row& overflow) {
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
  workers.split(merged.rows_to_share(), [&](share part) {
    std::size_t row = offsets[part.worker];
    merged.walk(part, [&](Bits code, row_range in_a, row_range in_b) {
      keys.put(row, code);
      if (!values.put(row, in_a, in_b)) overflow.report(row);
      ++row;
    });
  });
  return result;
}

/// Copies one column of some rows, so that they lie side by side.
value_reader side_by_side(value_rows values, std::span<const std::int64_t> rows,
                          std::size_t first_row, std::size_t part, host_memory& copy) {
  value_reader reader(values.elements);
  copy.reserve(rows.size() * reader.width);
  for (std::size_t i = 0; i < rows.size(); ++i)
    store_bits(copy.data(), reader.width, i,
               load_bits(reader.bytes, reader.width, (rows[i] - first_row) * values.width + part));
  reader.bytes = copy.data();
  return reader;
}

}  // namespace

column_table diff(const context& ctx, table_view a, table_view b, const diff_options& options,
                  lowest_row& overflow) {
  const ordered_rows left(ctx, a, options.order, operand::first);
  const ordered_rows right(ctx, b, options.order, operand::second);
  ctx.note("merge");
  return with_bits(a.keys.type(), [&]<class Bits>(Bits) {
    return subtract<Bits>(ctx, left, right, options.join, overflow);
  });
}

column_table subtract_groups(const groups& rows, value_rows a, value_rows b, join_kind join,
                             lowest_row& overflow) {
  const auto a_rows = static_cast<std::int64_t>(a.rows());
  const auto* members = rows.order().as<std::int64_t>();
  const auto* starts = rows.offsets().as<std::int64_t>();
  std::vector<std::int64_t> kept;
  for (std::size_t group = 0; group < rows.size(); ++group) {
    if (join_keeps(join, members[starts[group]] < a_rows, members[starts[group + 1] - 1] >= a_rows))
      kept.push_back(static_cast<std::int64_t>(group));
  }
  const std::size_t width = a.width;
  column out(difference_type(a.elements.type(), b.elements.type()), kept.size() * width);
  team(rows.ctx(), rows.rows() * width).split(kept.size(), [&](share part) {
    host_memory left;
    host_memory right;
    for (std::size_t row = part.first; row < part.last; ++row) {
      const std::span both(members + starts[kept[row]], members + starts[kept[row] + 1]);
      const auto in_a =
          static_cast<std::size_t>(std::ranges::lower_bound(both, a_rows) - both.begin());
      for (std::size_t i = 0; i < width; ++i) {
        const subtraction values{side_by_side(a, both.first(in_a), 0, i, left),
                                 side_by_side(b, both.subspan(in_a), a.rows(), i, right),
                                 out.type(), out.bytes()};
        if (!values.put(row * width + i, {0, in_a}, {0, both.size() - in_a})) overflow.report(row);
      }
    }
  });
  return {column(column_view(kept)), std::move(out)};
}

}  // namespace kvtool::detail::cpu
