// Making host columns out of row numbers.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <span>

namespace kvtool::detail {

/// The i64 numbers 0 to size - 1.
column row_numbers(std::size_t size);

/// The elements at `rows`. A negative row gives `fill`, which is one element or empty for zero.
column gather(column_view source, std::span<const std::int64_t> rows, column_view fill = {});

/// The `wanted` rows of a histogram with the highest counts, by falling count and then by key.
column_table most_frequent(table_view counted, std::size_t wanted);

inline std::span<const std::int64_t> as_rows(const column& numbers) {
  return {numbers.as<std::int64_t>(), numbers.size()};
}

}  // namespace kvtool::detail
