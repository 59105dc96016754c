#include <kvtool/host_group_by.hpp>
#include <kvtool/host_merge.hpp>

#include "columns/missing.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::detail {

column_table sums_for_join(table_view rows, operand which, column_view other_keys,
                           const diff_options& options, execution how) {
  const auto summed = [&](table_view some) {
    column_table sums = host::reduce(some, reduce_op::sum, options.order, how);
    if (has_missing(sums.keys) || has_missing(sums.values))
      throw invalid_argument(
          "merge takes no missing key, and needs a value for each key; drop or fill those rows");
    return sums;
  };
  try {
    return summed(rows);
  } catch (const overflow_error&) {
    // An overflow is rare, so the rows that the join keeps are found only now.
    const column shared = host::isin(rows.keys, other_keys, how);
    const auto kept = rows_where(shared.size(), [&](std::size_t row) {
      const bool in_both = shared.as<std::uint8_t>()[row] != 0;
      return join_keeps(options.join, in_both || which == operand::first,
                        in_both || which == operand::second);
    });
    if (kept.size() == rows.keys.size()) throw;
    return summed({gather(rows.keys, kept), gather(rows.values, kept)});
  }
}

}  // namespace kvtool::detail
