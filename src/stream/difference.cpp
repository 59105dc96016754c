#include "stream/difference.hpp"

#include <array>

#include "base/key_overflow.hpp"
#include "columns/select_rows.hpp"
#include "columns/subtraction.hpp"
#include "stream/budget.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

/// Of each side, so that a step's scratch is small whatever the size of the sides' batches.
constexpr std::size_t step_rows = std::size_t{1} << 17;
constexpr std::int64_t absent = -1;

/// For each kept key, its row on each side.
struct matches {
  std::vector<std::int64_t> in_a;
  std::vector<std::int64_t> in_b;
};

matches match(column_view a, column_view b, join_kind join) {
  matches found{std::vector<std::int64_t>(a.size() + b.size()),
                std::vector<std::int64_t>(a.size() + b.size())};
  const std::array keeps{false, join_keeps(join, false, true), join_keeps(join, true, false), true};
  std::size_t kept = 0;
  with_key_order(a.type(), [&](auto key_at) {
    for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
      const bool both_left = i < a.size() && j < b.size();
      // Which side comes next is a coin toss, so nothing branches on it.
      const std::size_t from_a = both_left ? key_at(a, i) <= key_at(b, j) : i < a.size();
      const std::size_t from_b = both_left ? key_at(b, j) <= key_at(a, i) : j < b.size();
      found.in_a[kept] = static_cast<std::int64_t>(i | (from_a - 1));
      found.in_b[kept] = static_cast<std::int64_t>(j | (from_b - 1));
      kept += keeps[2 * from_a + from_b];
      i += from_a;
      j += from_b;
    }
  });
  found.in_a.resize(kept);
  found.in_b.resize(kept);
  return found;
}

/// Float sums are rounded, as a difference of two sums is defined, and kept in `rounded`.
value_reader totals_of(table_view sums, dtype result, std::vector<double>& rounded) {
  if (!is_float(result)) return value_reader(typed<wide_int>(sums.values.bytes()));
  rounded.resize(sums.keys.size());
  parallel_rows(rounded.size(), [&](std::size_t row) {
    rounded[row] = load<float_sum>(sums.values.bytes(), row).value();
  });
  return {column_view(rounded)};
}

}  // namespace

table_view difference::side::peek() {
  if (at == rows.keys.size()) {
    rows = {};
    rows = sums.next();
    at = 0;
  }
  return slice(view_of(rows), at, std::min(step_rows, rows.keys.size() - at), sums.rule().width());
}

column_table difference::next() {
  table_view a = a_.peek();
  table_view b = b_.peek();
  if (!a.keys.empty() && !b.keys.empty()) {
    const column_view bound = std::min(last_of(a.keys), last_of(b.keys), is_below);
    a = slice(a, 0, rows_up_to(a.keys, bound), a_.sums.rule().width());
    b = slice(b, 0, rows_up_to(b.keys, bound), b_.sums.rule().width());
  }
  a_.at += a.keys.size();
  b_.at += b.keys.size();

  const matches found = match(a.keys, b.keys, join_);
  std::vector<std::int64_t> key_rows(found.in_a.size());
  std::ranges::transform(found.in_a, found.in_b, key_rows.begin(),
                         [&](std::int64_t i, std::int64_t j) {
                           return i != absent ? i : static_cast<std::int64_t>(a.keys.size()) + j;
                         });
  column_table rows{gather(concatenate({a.keys, b.keys}), key_rows),
                    column(result_, key_rows.size())};
  std::vector<double> a_rounded;
  std::vector<double> b_rounded;
  const subtraction values{totals_of(a, result_, a_rounded), totals_of(b, result_, b_rounded),
                           result_, rows.values.bytes()};
  const auto range_of = [](std::int64_t row) {
    return row_range{static_cast<std::size_t>(row), row == absent ? 0U : 1U};
  };
  parallel_rows(key_rows.size(), [&](std::size_t row) {
    if (!values.put(row, range_of(found.in_a[row]), range_of(found.in_b[row])))
      fail_overflow_at(rows.keys, row, result_);
  });
  return rows;
}

}  // namespace kvtool::detail::stream
