// A look-up in a table that does not fit in memory. Table and queries are both sorted by key, with
// their row numbers, and matched in one pass. The answers are then sorted back into the queries'
// order.
#pragma once

#include "stream/row_sorter.hpp"

namespace kvtool::detail::stream {

/// `host::lookup`, for values that may be strings too.
lookup_result<column, column> look_up(table_view table, column_view keys, execution how);

class sorted_lookup {
 public:
  sorted_lookup(dtype keys, dtype values, const budget& room, execution how);

  /// The table comes first, and then the queries.
  void add_table(table_view rows);
  void add_queries(column_view keys);

  /// Gives `consume` the queries' keys, values and u8 flags, as `host::lookup` finds them.
  void finish(const std::function<void(const batch_view&)>& consume);

 private:
  void answer(table_view table, const batch_view& queries);

  dtype value_type_;
  execution how_;
  row_sorter table_;
  row_sorter queries_;
  row_sorter answers_;
  dtype key_type_;
  std::size_t rows_ = 0;
};

}  // namespace kvtool::detail::stream
