// Range partitioning: each rank gets the partial results of one range of keys, in rank order.
#pragma once

#include "stream/peers.hpp"
#include "stream/run_set.hpp"

namespace kvtool::detail::stream {

/// All the tables are cut at the same keys, which come from a sample of them all. Returns what this
/// rank then has of each, and leaves them empty.
std::vector<merger> redistribute(peers& team, const std::vector<run_set*>& tables);

}  // namespace kvtool::detail::stream
