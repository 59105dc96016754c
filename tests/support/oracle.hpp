// Each operation, written the plain way with std::map.
#pragma once

#include <kvtool/host.hpp>

namespace kvtool::test::oracle {

column_table histogram(column_view keys);
/// Keys without a bin are dropped.
column dense_histogram(column_view keys, std::int64_t min, std::size_t bins);
column expand(column_view values, column_view counts);
column expand_by_key(table_view source, column_view rows, column_view fill);
/// Exact as long as each total fits the 64 bits of a long double.
column_table diff(table_view a, table_view b, join_kind join);
column_table reduce(table_view rows, reduce_op op);
/// The rows in key order, and otherwise as they came.
column_table sorted(table_view rows);

}  // namespace kvtool::test::oracle
