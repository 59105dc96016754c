#include "stream/difference.hpp"

#include <array>

#include "base/key_overflow.hpp"
#include "columns/build_strings.hpp"
#include "columns/select_rows.hpp"
#include "columns/subtraction.hpp"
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

row_range range_of(std::int64_t row) {
  return {static_cast<std::size_t>(row), row == absent ? 0U : 1U};
}

/// One value column of a side, from the row that its matches count from.
struct side_values {
  [[nodiscard]] value_reader totals() const {
    if (stored.type() == dtype::f64) return {stored.slice(first, stored.size() - first)};
    return value_reader(typed<wide_int>(stored.bytes()) + first);
  }
  [[nodiscard]] column_view strings() const { return stored.slice(first, stored.size() - first); }

  column_view stored;
  std::size_t first;
};

/// Each row's total as `type`, or 0 where the side lacks the key.
column shown_side(const side_values& side, std::span<const std::int64_t> rows, dtype type,
                  column_view keys) {
  if (is_text(type)) return gather(side.strings(), rows);
  column shown(type, rows.size());
  parallel_rows(rows.size(), [=, totals = side.totals(), out = shown.bytes()](std::size_t row) {
    if (is_float(type)) return store_real(out, type, row, sum_of(totals, range_of(rows[row])));
    const wide_int total = rows[row] == absent ? 0 : totals.integer(rows[row]);
    if (type == dtype::u64 ? !fits<std::uint64_t>(total) : !fits<std::int64_t>(total))
      fail_overflow_at(keys, row, type);
    store(out, row, static_cast<std::uint64_t>(total));
  });
  return shown;
}

bool are_equal(const side_values& a, std::int64_t i, const side_values& b, std::int64_t j) {
  if (is_text(a.stored.type()))
    return a.stored.string_at(a.first + i) == b.stored.string_at(b.first + j);
  if (a.stored.type() != dtype::f64)
    return load<wide_int>(a.stored.bytes(), a.first + i) ==
           load<wide_int>(b.stored.bytes(), b.first + j);
  // Results have one NaN and one zero.
  return load<std::uint64_t>(a.stored.bytes(), a.first + i) ==
         load<std::uint64_t>(b.stored.bytes(), b.first + j);
}

}  // namespace

dtype difference::side_type(dtype values) {
  return !is_integer(values) ? values : is_signed_integer(values) ? dtype::i64 : dtype::u64;
}

column_view difference::side::peek() {
  while (!has_ended && (rows.empty() || at == rows.front().size())) {
    rows.clear();
    rows = source();
    at = 0;
    has_ended = rows.empty();
  }
  if (has_ended) return {};
  return rows.front().view().slice(at, std::min(step_rows, rows.front().size() - at));
}

batch difference::next() {
  column_view a = a_.peek();
  column_view b = b_.peek();
  if (a.empty() && b.empty()) return {};
  if (a.empty()) a = b.slice(0, 0);
  if (b.empty()) b = a.slice(0, 0);
  if (!a.empty() && !b.empty()) {
    const column_view bound = std::min(last_of(a), last_of(b), is_below);
    a = a.slice(0, rows_up_to(a, bound));
    b = b.slice(0, rows_up_to(b, bound));
  }
  const matches found = match(a, b, join_);
  const std::size_t size = found.in_a.size();
  std::vector<std::int64_t> key_rows(size);
  std::ranges::transform(found.in_a, found.in_b, key_rows.begin(),
                         [&](std::int64_t i, std::int64_t j) {
                           return i != absent ? i : static_cast<std::int64_t>(a.size()) + j;
                         });
  batch rows = batch_of(gather(concatenate({a, b}), key_rows));
  const column_view keys = rows.front();
  std::vector<std::uint8_t> differs(with_sides_ ? size : 0);
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const dtype stored = is_text(types_[i].a)    ? dtype::str
                         : is_float(types_[i].a) ? dtype::f64
                                                 : dtype::i64;
    const auto values_of = [&](const side& one) {
      return one.has_ended ? side_values{{stored, nullptr, 0}, 0}
                           : side_values{one.rows[i + 1], one.at};
    };
    const side_values left = values_of(a_);
    const side_values right = values_of(b_);
    if (!is_text(stored)) {
      const dtype type = difference_type(types_[i].a, types_[i].b);
      const subtraction values{left.totals(), right.totals(), type,
                               rows.emplace_back(type, size).bytes()};
      parallel_rows(size, [&](std::size_t row) {
        if (!values.put(row, range_of(found.in_a[row]), range_of(found.in_b[row])))
          fail_overflow_at(keys, row, type);
      });
    }
    if (!with_sides_) continue;
    rows.push_back(shown_side(left, found.in_a, side_type(types_[i].a), keys));
    rows.push_back(shown_side(right, found.in_b, side_type(types_[i].b), keys));
    parallel_rows(size, [&](std::size_t row) {
      if (found.in_a[row] != absent && found.in_b[row] != absent &&
          !are_equal(left, found.in_a[row], right, found.in_b[row]))
        differs[row] = 1;
    });
  }
  if (with_sides_) {
    rows.push_back(collect_strings(size, [&](std::size_t row) -> std::string_view {
      if (found.in_b[row] == absent) return "added";
      if (found.in_a[row] == absent) return "removed";
      return differs[row] != 0 ? "changed" : unchanged;
    }));
  }
  a_.at += a.size();
  b_.at += b.size();
  return rows;
}

}  // namespace kvtool::detail::stream
