#include "support/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <map>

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
  return detail::with_type(rows.type(), [&]<class T>(T) {
    return std::vector<number>(rows.as<T>(), rows.as<T>() + rows.size());
  });
}

column as_column(dtype type, const std::vector<number>& rows) {
  column result(type, rows.size());
  detail::with_type(type, [&]<class T>(T) {
    T* out = result.as<T>();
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

by_key<std::vector<number>> groups(table_view rows) {
  const std::vector<number> values = numbers(rows.values);
  by_key<std::vector<number>> result;
  std::size_t row = 0;
  for (const number key : numbers(rows.keys)) result[key].push_back(values[row++]);
  return result;
}

number total(const std::vector<number>& values, dtype type) {
  number sum = 0;
  for (const number value : values) sum += value;
  return detail::is_float(type) ? static_cast<double>(sum) : sum;
}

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
  const auto table = groups(source);
  std::vector<number> found;
  for (const number key : numbers(rows)) {
    found.push_back(table.contains(key) ? table.at(key).front() : numbers(fill).front());
  }
  return as_column(fill.type(), found);
}

column_table diff(table_view a, table_view b, join_kind join) {
  const auto left = groups(a);
  const auto right = groups(b);
  by_key<number> result;
  for (const auto& [key, values] : left) {
    if (join != join_kind::inner || right.contains(key))
      result[key] = total(values, a.values.type());
  }
  for (const auto& [key, values] : right) {
    if (join != join_kind::outer && !left.contains(key)) continue;
    result[key] -= total(values, b.values.type());
    if (detail::is_float(b.values.type())) result[key] = static_cast<double>(result[key]);
  }
  return as_table(a.keys.type(), detail::difference_type(a.values.type(), b.values.type()), result);
}

column_table reduce(table_view rows, reduce_op op) {
  by_key<number> result;
  for (const auto& [key, values] : groups(rows)) {
    const number sum = total(values, rows.values.type());
    result[key] = op == reduce_op::min   ? std::ranges::min(values)
                  : op == reduce_op::max ? std::ranges::max(values)
                  : op == reduce_op::sum
                      ? sum
                      : static_cast<double>(sum) / static_cast<double>(values.size());
  }
  return as_table(rows.keys.type(), detail::reduced_type(op, rows.values.type()), result);
}

column_table sorted(table_view rows) {
  std::vector<number> keys;
  std::vector<number> values;
  for (const auto& [key, group] : groups(rows)) {
    keys.insert(keys.end(), group.size(), key);
    values.insert(values.end(), group.begin(), group.end());
  }
  return {as_column(rows.keys.type(), keys), as_column(rows.values.type(), values)};
}

}  // namespace kvtool::test::oracle
