#include "columns/missing.hpp"

#include "columns/select_rows.hpp"

namespace kvtool::detail {

bool has_missing(column_view rows) {
  for (std::size_t row = 0; rows.validity() != nullptr && row < rows.size(); ++row) {
    if (rows.is_missing(row)) return true;
  }
  return false;
}

column missing_flags(column_view rows, std::uint8_t mark) {
  column flags(dtype::u8, rows.size());
  auto* out = flags.as<std::uint8_t>();
  for (std::size_t row = 0; row < rows.size(); ++row) out[row] = rows.is_missing(row) ? mark : 0;
  return flags;
}

column filled(column_view rows, column_view fill) {
  if (rows.validity() == nullptr) return column(rows);
  std::vector<std::int64_t> sources(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    sources[row] = rows.is_missing(row) ? -1 : static_cast<std::int64_t>(row);
  return gather(rows.with_validity(nullptr), sources, fill);
}

std::vector<std::int64_t> present_rows(column_view rows) {
  return rows_where(rows.size(), [&](std::size_t row) { return !rows.is_missing(row); });
}

void copy_missing(column_view from, column& to, std::size_t first) {
  for (std::size_t row = 0; from.validity() != nullptr && row < from.size(); ++row) {
    if (from.is_missing(row)) to.set_missing(first + row);
  }
}

}  // namespace kvtool::detail
