// Each operation, written the plain way with std::map. Sums are exact, and then rounded once, for
// terms that are multiples of 2^-80 below 2^20, and for integers whose sums fit 64 bits.
#pragma once

#include <kvtool/host.hpp>

#include <vector>

namespace kvtool::test::oracle {

column_table histogram(column_view keys);
/// Keys without a bin are dropped.
column dense_histogram(column_view keys, std::int64_t min, std::size_t bins);
column expand(column_view values, column_view counts);
column expand_by_key(table_view source, column_view rows, column_view fill);
column_table diff(table_view a, table_view b, join_kind join);
column_table reduce(table_view rows, reduce_op op);
/// The rows in key order, and otherwise as they came.
column_table sorted(table_view rows);

struct groups {
  /// One column for each of the input's.
  std::vector<column> keys;
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> inverse;
  std::vector<std::int64_t> first_rows;
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> order;
};

groups group_by(const std::vector<column_view>& keys);
/// `op` of each of the `width` columns of `values`, row by row.
column fold(const groups& grouped, column_view values, reduce_op op, std::size_t width = 1);
/// The same with a row for each of `bins` integers from `min` on. Other keys are dropped.
column dense_fold(column_view keys, column_view values, reduce_op op, std::int64_t min,
                  std::size_t bins, std::size_t width = 1);
/// Without offsets or an order.
groups as_first_seen(const groups& grouped);
/// `by` may be empty.
std::vector<std::int64_t> rank(const groups& grouped, column_view by, bool descending);
column cumsum(const groups& grouped, column_view values, std::size_t width = 1);
/// To within rounding, of values that are not NaN.
std::vector<double> quantile(const groups& grouped, column_view values, double share);

join_result<std::vector<std::int64_t>> join(column_view left, column_view right, join_kind kind);
std::vector<std::uint8_t> isin(column_view queries, column_view keys);

}  // namespace kvtool::test::oracle
