#pragma once

#include <kvtool/column.hpp>
#include <kvtool/equal_bins.hpp>

namespace kvtool::detail {

/// Each value's bin as a u64, or the number of bins for a value outside that may be dropped.
column bin_numbers(column_view stored, const equal_bins& range);

}  // namespace kvtool::detail
