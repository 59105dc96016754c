#include "support/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "columns/folds.hpp"

namespace kvtool::test::oracle {
namespace {

/// Holds every key and value of every type exactly.
using number = long double;

struct nan_last {
  bool operator()(number a, number b) const { return std::isnan(b) ? !std::isnan(a) : a < b; }
};

template <class T>
using by_key = std::map<number, T, nan_last>;

std::vector<number> numbers(column_view rows) {
  if (detail::is_half(rows.type())) {
    const auto* bits = reinterpret_cast<const std::uint16_t*>(rows.bytes());
    std::vector<number> widened(rows.size());
    for (number& row : widened) row = detail::format_of(rows.type()).widen(*bits++);
    return widened;
  }
  return detail::with_type(rows.type(), [&]<class T>(T) {
    const auto* typed = reinterpret_cast<const T*>(rows.bytes());
    return std::vector<number>(typed, typed + rows.size());
  });
}

column as_column(dtype type, const std::vector<number>& rows) {
  column result(type, rows.size());
  if (detail::is_half(type)) {
    auto* out = reinterpret_cast<std::uint16_t*>(result.bytes());
    for (const number row : rows)
      *out++ = detail::format_of(type).round(static_cast<double>(row + 0));
    return result;
  }
  detail::with_type(type, [&]<class T>(T) {
    auto* out = reinterpret_cast<T*>(result.bytes());
    for (const number row : rows) *out++ = static_cast<T>(std::isnan(row) ? NAN : row + 0);
  });
  return result;
}

column_table as_table(dtype key_type, dtype value_type, const by_key<number>& rows) {
  std::vector<number> keys;
  std::vector<number> values;
  for (const auto& [key, value] : rows) {
    keys.push_back(key);
    values.push_back(value);
  }
  return {as_column(key_type, keys), as_column(value_type, values)};
}

by_key<std::vector<number>> values_by_key(table_view rows) {
  const std::vector<number> values = numbers(rows.values);
  by_key<std::vector<number>> result;
  std::size_t row = 0;
  for (const number key : numbers(rows.keys)) result[key].push_back(values[row++]);
  return result;
}

number total(const std::vector<number>& values, dtype type) {
  constexpr int fraction_bits = 80;
  number sum = 0;
  detail::wide_int fixed = 0;
  bool exact = detail::is_float(type);
  for (const number value : values) {
    sum += value;
    const number scaled = std::ldexp(value, fraction_bits);
    exact = exact && std::abs(value) < 0x1p20 && scaled == std::trunc(scaled);
    if (exact) fixed += static_cast<detail::wide_int>(scaled);
  }
  if (exact) return std::ldexp(static_cast<double>(fixed), -fraction_bits);
  return detail::is_float(type) ? static_cast<double>(sum) : sum;
}

number stddev_of(const std::vector<number>& values) {
  const auto rows = static_cast<number>(values.size());
  number centre = 0;
  number squares = 0;
  for (const number value : values) centre += value - values.front();
  for (const number value : values) squares += std::pow(value - values.front() - centre / rows, 2);
  return std::sqrt(squares / (rows - 1));
}

number fold_values(std::vector<number> values, dtype type, reduce_op op) {
  const std::size_t rows = values.size();
  const auto mean_of = [&](const std::vector<number>& terms) {
    return static_cast<double>(total(terms, type)) / static_cast<double>(terms.size());
  };
  if (op == reduce_op::min || op == reduce_op::max || op == reduce_op::median) {
    std::ranges::sort(values, nan_last());
    if (std::isnan(values.back())) return NAN;
  }
  switch (op) {
    case reduce_op::sum: return total(values, type);
    case reduce_op::mean: return mean_of(values);
    case reduce_op::min:
    case reduce_op::first: return values.front();
    case reduce_op::max:
    case reduce_op::last: return values.back();
    case reduce_op::stddev: return stddev_of(values);
    case reduce_op::median: return mean_of({values[(rows - 1) / 2], values[rows / 2]});
    case reduce_op::distinct:
      return std::set<number, nan_last>(values.begin(), values.end()).size();
    case reduce_op::argmin:
    case reduce_op::argmax: {
      // The place among the values, which `fold` turns into a row.
      const number best =
          fold_values(values, type, op == reduce_op::argmin ? reduce_op::min : reduce_op::max);
      return std::ranges::find_if(values,
                                  [&](number value) {
                                    return std::isnan(best) ? std::isnan(value) : value == best;
                                  }) -
             values.begin();
    }
    case reduce_op::count: break;
  }
  return rows;
}

struct field_by_field {
  bool operator()(const std::vector<number>& a, const std::vector<number>& b) const {
    return std::ranges::lexicographical_compare(a, b, nan_last());
  }
};

}  // namespace

column_table histogram(column_view keys) {
  by_key<number> counts;
  for (const number key : numbers(keys)) ++counts[key];
  return as_table(keys.type(), dtype::i64, counts);
}

column dense_histogram(column_view keys, std::int64_t min, std::size_t bins) {
  std::vector<number> counts(bins);
  for (const number key : numbers(keys)) {
    const number bin = key - min;
    if (key == std::trunc(key) && bin >= 0 && bin < bins) ++counts[static_cast<std::size_t>(bin)];
  }
  return as_column(dtype::i64, counts);
}

column expand(column_view values, column_view counts) {
  column result(values.type(), 0);
  std::size_t row = 0;
  for (const number count : numbers(counts)) {
    for (auto left = static_cast<std::size_t>(count); left != 0; --left)
      result.append(values.slice(row, 1));
    ++row;
  }
  return result;
}

column expand_by_key(table_view source, column_view rows, column_view fill) {
  const auto table = values_by_key(source);
  std::vector<number> found;
  for (const number key : numbers(rows)) {
    found.push_back(table.contains(key) ? table.at(key).front() : numbers(fill).front());
  }
  return as_column(fill.type(), found);
}

column_table diff(table_view a, table_view b, join_kind join) {
  const auto left = values_by_key(a);
  const auto right = values_by_key(b);
  by_key<number> result;
  for (const auto& [key, values] : left) {
    if (join != join_kind::inner || right.contains(key))
      result[key] = total(values, a.values.type());
  }
  for (const auto& [key, values] : right) {
    if (join != join_kind::outer && !left.contains(key)) continue;
    const number taken = total(values, b.values.type());
    result[key] = detail::is_float(b.values.type())
                      ? static_cast<double>(result[key]) - static_cast<double>(taken)
                      : result[key] - taken;
  }
  return as_table(a.keys.type(), detail::difference_type(a.values.type(), b.values.type()), result);
}

column_table reduce(table_view rows, reduce_op op) {
  groups grouped = group_by({rows.keys});
  return {std::move(grouped.keys.front()), fold(grouped, rows.values, op)};
}

column_table sorted(table_view rows) {
  std::vector<number> keys;
  std::vector<number> values;
  for (const auto& [key, group] : values_by_key(rows)) {
    keys.insert(keys.end(), group.size(), key);
    values.insert(values.end(), group.begin(), group.end());
  }
  return {as_column(rows.keys.type(), keys), as_column(rows.values.type(), values)};
}

groups group_by(const std::vector<column_view>& keys) {
  const std::size_t rows = keys.front().size();
  std::vector<std::vector<number>> fields(rows);
  for (const column_view key : keys) {
    std::size_t row = 0;
    for (const number field : numbers(key)) fields[row++].push_back(field);
  }
  std::map<std::vector<number>, std::vector<std::int64_t>, field_by_field> members;
  for (std::size_t row = 0; row < rows; ++row) members[fields[row]].push_back(row);

  groups result{{}, {}, std::vector<std::int64_t>(rows), {}, {0}, {}};
  std::vector<std::vector<number>> found(keys.size());
  for (const auto& [key, own] : members) {
    for (std::size_t field = 0; field < key.size(); ++field) found[field].push_back(key[field]);
    for (const std::int64_t row : own) result.inverse[row] = std::ssize(result.counts);
    result.counts.push_back(std::ssize(own));
    result.first_rows.push_back(own.front());
    result.order.insert(result.order.end(), own.begin(), own.end());
    result.offsets.push_back(std::ssize(result.order));
  }
  for (std::size_t field = 0; field < keys.size(); ++field)
    result.keys.push_back(as_column(keys[field].type(), found[field]));
  return result;
}

column fold(const groups& grouped, column_view values, reduce_op op, std::size_t width) {
  const std::vector<number> cells = numbers(values);
  std::vector<number> results;
  for (std::size_t group = 0; group < grouped.counts.size(); ++group) {
    for (std::size_t field = 0; field < width; ++field) {
      std::vector<number> own;
      for (auto place = grouped.offsets[group]; place < grouped.offsets[group + 1]; ++place)
        own.push_back(cells[grouped.order[place] * width + field]);
      results.push_back(fold_values(own, values.type(), op));
      if (op == reduce_op::argmin || op == reduce_op::argmax)
        results.back() =
            grouped.order[grouped.offsets[group] + static_cast<std::size_t>(results.back())];
    }
  }
  return as_column(detail::reduced_type(op, values.type()), results);
}

column dense_fold(column_view keys, column_view values, reduce_op op, std::int64_t min,
                  std::size_t bins, std::size_t width) {
  const groups grouped = group_by({keys});
  const column folded = fold(grouped, values, op, width);
  const std::vector<number> results = numbers(folded);
  std::vector<number> dense(bins * width,
                            op == reduce_op::argmin || op == reduce_op::argmax ? -1 : 0);
  std::size_t group = 0;
  for (const number key : numbers(grouped.keys.front())) {
    if (key == std::trunc(key) && key >= min && key - min < bins)
      std::copy_n(&results[group * width], width,
                  &dense[static_cast<std::size_t>(key - min) * width]);
    ++group;
  }
  return as_column(folded.type(), dense);
}

groups as_first_seen(const groups& grouped) {
  groups seen{{}, {}, grouped.inverse, {}, {}, {}};
  for (const column& part : grouped.keys) seen.keys.emplace_back(part.type(), 0);
  std::map<std::int64_t, std::int64_t> renumbered;
  for (std::int64_t& group : seen.inverse) {
    if (renumbered.emplace(group, renumbered.size()).second) {
      seen.counts.push_back(grouped.counts[group]);
      seen.first_rows.push_back(grouped.first_rows[group]);
      for (std::size_t i = 0; i < seen.keys.size(); ++i)
        seen.keys[i].append(grouped.keys[i].view().slice(group, 1));
    }
    group = renumbered[group];
  }
  return seen;
}

std::vector<std::int64_t> rank(const groups& grouped, column_view by, bool descending) {
  const std::vector<number> values =
      by.empty() ? std::vector<number>(grouped.order.size()) : numbers(by);
  std::vector<std::int64_t> order = grouped.order;
  std::vector<std::int64_t> ranks(order.size());
  for (std::size_t group = 0; group < grouped.counts.size(); ++group) {
    const std::span own(order.data() + grouped.offsets[group], grouped.counts[group]);
    std::ranges::stable_sort(own, [&](std::int64_t a, std::int64_t b) {
      return nan_last()(values[descending ? b : a], values[descending ? a : b]);
    });
    for (std::size_t i = 0; i < own.size(); ++i) ranks[own[i]] = static_cast<std::int64_t>(i);
  }
  return ranks;
}

column cumsum(const groups& grouped, column_view values, std::size_t width) {
  constexpr int fraction_bits = 80;
  const bool reals = detail::is_float(values.type());
  std::vector<number> cells = numbers(values);
  std::vector<detail::wide_int> totals(grouped.counts.size() * width);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    detail::wide_int& sum = totals[grouped.inverse[cell / width] * width + cell % width];
    sum += static_cast<detail::wide_int>(std::ldexp(cells[cell], reals ? fraction_bits : 0));
    cells[cell] =
        reals ? std::ldexp(static_cast<double>(sum), -fraction_bits) : static_cast<number>(sum);
  }
  return as_column(detail::reduced_type(reduce_op::sum, values.type()), cells);
}

std::vector<double> quantile(const groups& grouped, column_view values, double share) {
  const std::vector<number> cells = numbers(values);
  std::vector<double> results;
  for (std::size_t group = 0; group < grouped.counts.size(); ++group) {
    std::vector<number> own;
    for (auto place = grouped.offsets[group]; place < grouped.offsets[group + 1]; ++place)
      own.push_back(cells[grouped.order[place]]);
    std::ranges::sort(own);
    const double place = share * static_cast<double>(own.size() - 1);
    const number low = own[static_cast<std::size_t>(place)];
    const number high = own[static_cast<std::size_t>(std::ceil(place))];
    results.push_back(static_cast<double>(low + (high - low) * (place - std::floor(place))));
  }
  return results;
}

join_result<std::vector<std::int64_t>> join(column_view left, column_view right, join_kind kind) {
  by_key<std::vector<std::int64_t>> partners;
  std::int64_t row = 0;
  for (const number key : numbers(right)) partners[key].push_back(row++);
  join_result<std::vector<std::int64_t>> pairs;
  const auto add = [&](std::int64_t a, std::int64_t b) {
    pairs.left.push_back(a);
    pairs.right.push_back(b);
  };
  std::vector<bool> matched(right.size());
  row = 0;
  for (const number key : numbers(left)) {
    for (const std::int64_t partner : partners[key]) {
      add(row, partner);
      matched[partner] = true;
    }
    if (partners[key].empty() && kind != join_kind::inner) add(row, -1);
    ++row;
  }
  for (row = 0; kind == join_kind::outer && row < std::ssize(matched); ++row) {
    if (!matched[row]) add(-1, row);
  }
  return pairs;
}

std::vector<std::uint8_t> isin(column_view queries, column_view keys) {
  const std::vector<number> known = numbers(keys);
  const std::set<number, nan_last> all(known.begin(), known.end());
  std::vector<std::uint8_t> found;
  for (const number key : numbers(queries)) found.push_back(all.contains(key) ? 1 : 0);
  return found;
}

}  // namespace kvtool::test::oracle
