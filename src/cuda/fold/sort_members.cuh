// Ordering the rows within each group.
#pragma once

#include <optional>

#include "cuda/fold/run_folder.cuh"

namespace kvtool::detail::gpu {

/// One of the runs' columns of values.
struct member_order {
  column_view values;
  u64 column;
  bool descending = false;
  bool ties_by_row = false;
};

/// Writes each run's rows in the order of their values if given, and otherwise ascending.
void sort_members(context& ctx, const run_list& list, const std::optional<member_order>& by,
                  index_column out);

}  // namespace kvtool::detail::gpu
