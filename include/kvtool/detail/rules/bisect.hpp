#pragma once

#include <kvtool/detail/config.hpp>

namespace kvtool::detail {

/// The first index in [low, high) where `before` is false, or `high`.
KVTOOL_ANY_SPACE
template <class Index, class Predicate>
KVTOOL_HOST_DEVICE Index partition_point(Index low, Index high, const Predicate& before) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace kvtool::detail
