#include <kvtool/host_group_by.hpp>
#include <kvtool/host_merge.hpp>

#include "columns/select_rows.hpp"

namespace kvtool::detail {

column_table sums_for_join(table_view rows, operand which, column_view other_keys,
                           const diff_options& options, execution how) {
  try {
    return host::reduce(rows, reduce_op::sum, options.order, how);
  } catch (const overflow_error&) {
    // An overflow is rare, so the rows that the join keeps are found only now.
    const column shared = host::isin(rows.keys, other_keys, how);
    std::vector<std::int64_t> kept;
    for (std::size_t row = 0; row < shared.size(); ++row) {
      const bool in_both = shared.as<std::uint8_t>()[row] != 0;
      if (join_keeps(options.join, in_both || which == operand::first,
                     in_both || which == operand::second)) {
        kept.push_back(static_cast<std::int64_t>(row));
      }
    }
    if (kept.size() == rows.keys.size()) throw;
    return host::reduce({gather(rows.keys, kept), gather(rows.values, kept)}, reduce_op::sum,
                        options.order, how);
  }
}

}  // namespace kvtool::detail
