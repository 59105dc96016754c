#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>
#include <kvtool/detail/rules/key_bits.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host.hpp>

#include <vector>

namespace kvtool::detail {

/// One side's sums by key. A key that the join drops cannot overflow, and may be left out.
column_table sums_for_join(table_view rows, operand which, column_view other_keys,
                           const diff_options& options, execution how);

}  // namespace kvtool::detail

namespace kvtool::host {

/// For each key, `operation` gets the sum of its values on each side, or that side's fill. `Key` is
/// the type of both sides' keys, and `Total` that of their sums: i64, u64 or f64. The backend sorts
/// and sums each side, and the calling thread runs `operation`.
template <class Key, class Total, class Operation>
auto merge(table_view a, table_view b, Operation operation, Total a_fill = {}, Total b_fill = {},
           const diff_options& options = {}, execution how = {}) {
  return detail::traced_call("host::merge", [&] {
    const column_table left =
        detail::sums_for_join(a, detail::operand::first, b.keys, options, how);
    const column_table right =
        detail::sums_for_join(b, detail::operand::second, a.keys, options, how);
    const Key* a_keys = left.keys.as<Key>();
    const Key* b_keys = right.keys.as<Key>();
    const Total* a_totals = left.values.as<Total>();
    const Total* b_totals = right.values.as<Total>();
    table<std::vector<Key>, std::vector<std::invoke_result_t<Operation, Total, Total>>> result;
    for (std::size_t i = 0, j = 0; i < left.keys.size() || j < right.keys.size();) {
      const bool both_left = i < left.keys.size() && j < right.keys.size();
      const bool in_a = both_left ? detail::encode_key(a_keys[i]) <= detail::encode_key(b_keys[j])
                                  : i < left.keys.size();
      const bool in_b =
          both_left ? detail::encode_key(b_keys[j]) <= detail::encode_key(a_keys[i]) : !in_a;
      if (detail::join_keeps(options.join, in_a, in_b)) {
        result.keys.push_back(in_a ? a_keys[i] : b_keys[j]);
        result.values.push_back(
            operation(in_a ? a_totals[i] : a_fill, in_b ? b_totals[j] : b_fill));
      }
      i += in_a ? 1 : 0;
      j += in_b ? 1 : 0;
    }
    return result;
  });
}

}  // namespace kvtool::host
