// Sorting pairs whose codes are very uneven and often equal, as those of strings are.
#pragma once

#include <span>

#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

/// Pairs with equal codes come in any order.
void sort_by_code(std::span<coded_pair> items);

/// Copies `items` to `out` in buckets of ascending codes, cut at the quantiles of a sample. Returns
/// the buckets.
std::vector<std::span<coded_pair>> partition_by_code(const team& workers,
                                                     std::span<const coded_pair> items,
                                                     coded_pair* out);

}  // namespace kvtool::detail::cpu
