// Several columns as one string whose bytes sort as the columns do, from left to right.
//
// A number is its code, highest byte first. A string that is not last has 0xFF put after each NUL,
// and ends in two NULs. Validity bits are not packed: a part that may have some goes as two, its
// `missing_flags` and then itself `filled`.
#pragma once

#include <span>

#include "columns/batch.hpp"

namespace kvtool::detail {

column pack_keys(std::span<const column_view> parts);
batch unpack_keys(column_view packed, std::span<const dtype> types);

}  // namespace kvtool::detail
