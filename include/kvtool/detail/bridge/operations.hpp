// Every operation, on any site. Each checks its arguments, and returns the rows of its result. On a
// site that never waits it returns 0, and the rows and any fault are left in the status.
//
// Strings, and two inputs of different types, are taken only from host memory.
#pragma once

#include <kvtool/detail/bridge/cuda_calls.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/options.hpp>

#include <initializer_list>

namespace kvtool::detail::ops {

std::size_t group(site& on, const key_columns& keys, input_order order, const group_sinks& out);
/// The same in either order. It needs a sink for the keys, and gives no offsets or members.
std::size_t unique(site& on, const key_columns& keys, key_order order, const group_sinks& out);
/// The `wanted` most frequent keys and their i64 counts, by falling count and then by key.
std::size_t top(site& on, const key_columns& keys, std::size_t wanted, input_order order,
                keyed_sink out);

/// Of each column of values.
std::size_t reduce(site& on, const keyed_rows& rows, const fold_spec& what, input_order order,
                   keyed_sink out);
/// Differences are i64, or the narrowest float that holds both sides' types.
std::size_t diff(site& on, const keyed_rows& a, const keyed_rows& b, const diff_options& options,
                 keyed_sink out);

/// A row for each bin. Without `values`, the rows are counted.
std::size_t dense_reduce(site& on, const key_columns& keys, const value_rows* values,
                         const fold_spec& what, const dense_options& options, column_sink& out);
/// With null `weights`, counts. Otherwise their sums.
std::size_t binned_histogram(site& on, column_view values, const value_rows* weights,
                             const equal_bins& range, column_sink& out,
                             std::optional<dtype> type = std::nullopt);

/// Each row of values, as many times as its count says. `counts` is one column.
std::size_t expand(site& on, value_rows values, const key_columns& counts, column_sink& out);

struct lookup_options {
  /// One element in host memory for the keys that are not there, or none for zero.
  column_view fill = {};
  /// The caller knows that the table's keys ascend, and holds them on the site. It is not checked.
  bool is_sorted = false;
};

/// For each query, the values of the first table row with that key, and a byte that is 1 if there
/// is one. Without a sink for values, the table needs none.
std::size_t lookup(site& on, const keyed_rows& table, const key_columns& queries,
                   const lookup_options& options, column_sink* values, column_sink* found);
/// The i64 rows of each pair with equal keys, by left row and then by right row.
std::size_t join(site& on, const key_columns& left, const key_columns& right, join_kind kind,
                 column_sink& left_rows, column_sink& right_rows);

// Questions to a grouping. `keys` has a row for each group, or no parts, and serves only to name
// the group whose sum does not fit.

std::size_t describe(site& on, const grouped& groups, group_fact fact, index_sink out);
std::size_t fold(site& on, const grouped& groups, const key_columns& keys,
                 std::initializer_list<fold_request> requests);
/// For each row, its group's row of values.
std::size_t spread(site& on, const grouped& groups, value_rows values, column_sink& out);
/// Each row's i64 place in its group: in input order, or by one value for each row and then by row.
std::size_t rank(site& on, const grouped& groups, const column_view* by, bool descending,
                 column_sink& out);
/// For each row, the sum of its group's values up to and with its own.
std::size_t cumsum(site& on, const grouped& groups, const key_columns& keys, value_rows values,
                   std::optional<dtype> type, column_sink& out);

}  // namespace kvtool::detail::ops
