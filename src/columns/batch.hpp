// Several columns that belong together.
#pragma once

#include <kvtool/column.hpp>

#include <vector>

namespace kvtool::detail {

using batch = std::vector<column>;
using batch_view = std::vector<column_view>;

inline batch_view view_of(const batch& columns) { return {columns.begin(), columns.end()}; }

inline batch_view slice(batch_view columns, std::size_t first, std::size_t rows) {
  for (column_view& each : columns) each = each.slice(first, rows);
  return columns;
}

template <class... Columns>
batch batch_of(Columns... columns) {
  batch all;
  (all.push_back(std::move(columns)), ...);
  return all;
}

}  // namespace kvtool::detail
