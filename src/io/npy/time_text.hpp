// NumPy's datetime64 and timedelta64, which count a unit in an i64.
#pragma once

#include <kvtool/column.hpp>

#include <limits>
#include <string_view>

namespace kvtool::io {

inline constexpr std::int64_t not_a_time = std::numeric_limits<std::int64_t>::min();

/// Whether this is a type such as "M8[ns]", "m8[15m]" or "m8".
bool is_time_type(std::string_view type);

/// Dates in ISO 8601, as NumPy prints them, and spans as a number and their unit.
column time_texts(column_view ticks, std::string_view type);

}  // namespace kvtool::io
