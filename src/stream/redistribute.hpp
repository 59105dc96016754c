// Range partitioning: each rank gets the partial results of one range of keys, in rank order.
#pragma once

#include "stream/peers.hpp"
#include "stream/run_set.hpp"

namespace kvtool::detail::stream {

/// The highest key of each rank but the last, from a sample of all the tables. None if no rank has
/// a key.
column agree_on_splitters(peers& team, const std::vector<const run_set*>& tables);

/// What this rank has of a table once it is cut at `splitters`. It leaves the table empty.
merger own_range(peers& team, run_set& table, column_view splitters);

inline merger own_range(peers& team, run_set& table) {
  return own_range(team, table, agree_on_splitters(team, {&table}));
}

}  // namespace kvtool::detail::stream
