#include "stream/difference.hpp"

#include <array>
#include <cmath>

#include "base/key_overflow.hpp"
#include "columns/build_strings.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "columns/subtraction.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

/// Of each side, so that a step's scratch is small whatever the size of the sides' batches.
constexpr std::size_t step_rows = std::size_t{1} << 17;
constexpr std::int64_t no_partner = -1;

/// For each kept key, its row on each side.
struct matches {
  /// Leaves only the keys that are flagged.
  void keep(std::vector<std::uint8_t>& flags) {
    std::size_t kept = 0;
    for (std::size_t row = 0; row < flags.size(); kept += flags[row++]) {
      in_a[kept] = in_a[row];
      in_b[kept] = in_b[row];
    }
    in_a.resize(kept);
    in_b.resize(kept);
    flags.assign(kept, 1);
  }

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
  return {static_cast<std::size_t>(row), row == no_partner ? 0U : 1U};
}

/// One value column of a side, from the row that its matches count from.
struct side_values {
  explicit side_values(column_view values)
      : stored(values),
        words(values.type() == dtype::i64 ? 2 : 1),
        totals(words == 2 ? value_reader(typed<wide_int>(values.bytes())) : value_reader(values)) {}

  [[nodiscard]] bool is_missing(std::int64_t row) const {
    return row != no_partner && stored.is_missing(row * words);
  }
  [[nodiscard]] wide_int integer(std::int64_t row) const {
    return row == no_partner ? 0 : totals.integer(row);
  }
  [[nodiscard]] double real(std::int64_t row) const { return sum_of(totals, range_of(row)); }
  /// Makes the rows of `results` missing for which this side has no value.
  void mark(column& results, std::span<const std::int64_t> rows) const {
    if (stored.validity() != nullptr)
      mark_missing(results, [&](std::size_t row) { return is_missing(rows[row]); });
  }

  column_view stored;
  std::size_t words;
  value_reader totals;
};

/// Each row's total as `type`, or 0 where the side lacks the key.
column shown_side(const side_values& side, std::span<const std::int64_t> rows, dtype type,
                  column_view keys) {
  if (is_text(type)) return gather(side.stored, rows);
  column shown(type, rows.size());
  parallel_rows(rows.size(), [=, out = shown.bytes()](std::size_t row) {
    if (is_float(type)) return store_real(out, type, row, side.real(rows[row]));
    const wide_int total = side.integer(rows[row]);
    if (type == dtype::u64 ? !fits<std::uint64_t>(total) : !fits<std::int64_t>(total))
      fail_overflow_at(keys, row, type);
    store(out, row, static_cast<std::uint64_t>(total));
  });
  side.mark(shown, rows);
  return shown;
}

column subtracted(const side_values& a, const side_values& b, const matches& found, dtype type,
                  column_view keys) {
  column results(type, keys.size());
  const subtraction values{a.totals, b.totals, type, results.bytes()};
  parallel_rows(keys.size(), [&](std::size_t row) {
    if (!values.put(row, range_of(found.in_a[row]), range_of(found.in_b[row])) &&
        !a.is_missing(found.in_a[row]) && !b.is_missing(found.in_b[row]))
      fail_overflow_at(keys, row, type);
  });
  a.mark(results, found.in_a);
  b.mark(results, found.in_b);
  return results;
}

/// Strings are compared only where both sides have the key.
bool differ(const side_values& a, std::int64_t i, const side_values& b, std::int64_t j,
            double tolerance) {
  if (a.is_missing(i) || b.is_missing(j)) return a.is_missing(i) != b.is_missing(j);
  if (is_text(a.stored.type())) return a.stored.string_at(i) != b.stored.string_at(j);
  if (a.words == 2) {
    const wide_int apart = a.integer(i) - b.integer(j);
    return apart != 0 && std::abs(static_cast<double>(apart)) > tolerance;
  }
  const double x = a.real(i);
  const double y = b.real(j);
  if (x == y || (std::isnan(x) && std::isnan(y))) return false;
  // 1.1 and 1 are 0.1 apart, though their nearest doubles are a little further.
  const double rounding = 0x1p-52 * std::max(std::abs(x), std::abs(y));
  return tolerance == 0 || !std::isfinite(x - y) || std::abs(x - y) > tolerance + rounding;
}

}  // namespace

dtype difference::side_type(dtype values) {
  return !is_integer(values) ? values : is_signed_integer(values) ? dtype::i64 : dtype::u64;
}

batch difference::next() {
  const batch_view of_a = a_.rest();
  const batch_view of_b = b_.rest();
  column_view a = of_a.front().slice(0, std::min(step_rows, keys_in(of_a)));
  column_view b = of_b.front().slice(0, std::min(step_rows, keys_in(of_b)));
  if (a.empty() && b.empty()) return {};
  if (!a.empty() && !b.empty()) {
    const column_view bound = std::min(last_of(a), last_of(b), is_below);
    a = a.slice(0, rows_up_to(a, bound));
    b = b.slice(0, rows_up_to(b, bound));
  }
  matches found = match(a, b, plan_.join);
  std::vector<std::pair<side_values, side_values>> sides;
  std::vector<std::uint8_t> differs(found.in_a.size());
  const auto has_both = [&](std::size_t row) {
    return found.in_a[row] != no_partner && found.in_b[row] != no_partner;
  };
  for (std::size_t i = 1; i <= plan_.types.size(); ++i) {
    const auto& both = sides.emplace_back(of_a[i], of_b[i]);
    parallel_rows(differs.size(), [&](std::size_t row) {
      if (differs[row] == 0 &&
          ((plan_.with_sides && !has_both(row)) ||
           differ(both.first, found.in_a[row], both.second, found.in_b[row], plan_.tolerance)))
        differs[row] = 1;
    });
  }
  has_differed_ = has_differed_ || std::ranges::find(differs, 1) != differs.end();
  if (plan_.only_changed) found.keep(differs);

  std::vector<std::int64_t> key_rows(differs.size());
  std::ranges::transform(found.in_a, found.in_b, key_rows.begin(),
                         [&](std::int64_t i, std::int64_t j) {
                           return i != no_partner ? i : static_cast<std::int64_t>(a.size()) + j;
                         });
  batch rows = batch_of(gather(concatenate({a, b}), key_rows));
  const column_view keys = rows.front();
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const auto& [left, right] = sides[i];
    const auto [a_type, b_type] = plan_.types[i];
    if (!is_text(a_type))
      rows.push_back(subtracted(left, right, found, difference_type(a_type, b_type), keys));
    if (!plan_.with_sides) continue;
    rows.push_back(shown_side(left, found.in_a, side_type(a_type), keys));
    rows.push_back(shown_side(right, found.in_b, side_type(b_type), keys));
  }
  if (plan_.with_sides) {
    rows.push_back(collect_strings(keys.size(), [&](std::size_t row) -> std::string_view {
      if (has_both(row)) return differs[row] != 0 ? "changed" : "same";
      return found.in_a[row] != no_partner ? "added" : "removed";
    }));
  }
  for (std::size_t i = 1 + sides.size(); i < of_a.size(); ++i) {
    rows.push_back(gather(of_a[i], found.in_a));
    rows.push_back(gather(of_b[i], found.in_b));
  }
  a_.skip(a.size());
  b_.skip(b.size());
  return rows;
}

}  // namespace kvtool::detail::stream
