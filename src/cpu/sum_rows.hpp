// Sums and means of wide rows of narrow floats, at the speed of plain additions.
#pragma once

#include "columns/aggregates.hpp"
#include "cpu/groups.hpp"

namespace kvtool::detail::cpu {

inline bool suits_row_sums(value_rows values) {
  return values.width >= 8 && size_of(values.elements.type()) <= sizeof(float);
}

/// What `fold` gives for each of the first `size` groups that has rows.
void sum_rows(const groups& rows, std::size_t size, std::size_t width, const fold_floats& fold);

}  // namespace kvtool::detail::cpu
