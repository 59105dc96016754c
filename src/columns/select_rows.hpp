// Making host columns out of row numbers. A row that is missing stays so.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <span>

#include "columns/batch.hpp"

namespace kvtool::detail {

/// `size` consecutive i64 numbers.
column row_numbers(std::size_t size, std::size_t first = 0);

/// The numbers below `size` that pass the test.
template <class Test>
std::vector<std::int64_t> rows_where(std::size_t size, Test passes) {
  std::vector<std::int64_t> rows;
  for (std::size_t row = 0; row < size; ++row) {
    if (passes(row)) rows.push_back(static_cast<std::int64_t>(row));
  }
  return rows;
}

/// One or more columns of one type, end to end.
column concatenate(const batch_view& parts);

/// The elements at `rows`. A negative row gives `fill`, which is one element or empty for zero.
column gather(column_view source, std::span<const std::int64_t> rows, column_view fill = {});
/// The same, where a negative row gives a missing one.
column gather_or_missing(column_view source, std::span<const std::int64_t> rows);

/// The rows of a matrix that `rows` name, none of which is negative.
column gather_rows(column_view elements, std::size_t width, std::span<const std::int64_t> rows);

/// The `wanted` rows of a histogram with the highest counts, by falling count and then by key.
column_table most_frequent(table_view counted, std::size_t wanted);

inline std::span<const std::int64_t> as_rows(const column& numbers) {
  return {numbers.as<std::int64_t>(), numbers.size()};
}

}  // namespace kvtool::detail
