// Ways between a column's validity bits and plain columns, so that what lies further in need not
// know of missing rows.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <vector>

namespace kvtool::detail {

/// Unlike `validity()`, this looks at the bits.
bool has_missing(column_view rows);

/// A u8 for each row: `mark` where it is missing, and otherwise 0. As the part of a compound key
/// before `filled(rows)`, it makes the missing keys one group, last.
column missing_flags(column_view rows, std::uint8_t mark = 1);

/// A copy without validity bits, in which a missing row holds `fill`: one element, or if that is
/// empty zero or the empty string.
column filled(column_view rows, column_view fill = {});

/// The numbers of the rows that are not missing.
std::vector<std::int64_t> present_rows(column_view rows);

/// Makes the rows missing for which `lacks(row)` is true.
template <class Lacks>
void mark_missing(column& rows, Lacks lacks) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (lacks(row)) rows.set_missing(row);
  }
}

/// Makes the rows of `to` from `first` on missing where those of `from` are.
void copy_missing(column_view from, column& to, std::size_t first = 0);

}  // namespace kvtool::detail
