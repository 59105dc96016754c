// Counting with one counter per code, for narrow ranges.
#pragma once

#include "core/key_maps.hpp"
#include "cpu/codes.hpp"

namespace kvtool::detail::cpu {

struct code_range {
  std::uint64_t low;
  std::uint64_t high;
};

/// `keys` is not empty.
code_range range_of(const context& ctx, column_view keys);

/// Overwrites counts[0, window.bins), and returns whether any key lay outside the window.
bool count_window(const context& ctx, column_view keys, key_window window, count_type* counts);

}  // namespace kvtool::detail::cpu
