// The CPU engine's operations. The contracts are those of core/engine.hpp.
#pragma once

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

column_table histogram(const context& ctx, column_view keys, input_order order);
column dense_histogram(const context& ctx, column_view keys, const dense_options& options);
column expand(const context& ctx, column_view values, column_view counts);
column expand_by_key(const context& ctx, table_view source, column_view rows, column_view fill);
column_table reduce(const context& ctx, table_view rows, reduce_op op, input_order order);
column_table diff(const context& ctx, table_view a, table_view b, const diff_options& options);

}  // namespace kvtool::detail::cpu
