#pragma once

#include "stream/aggregator.hpp"

namespace kvtool::detail::stream {

/// Sorts any number of rows by their leading columns, in which no two rows are alike and none is
/// missing. The other columns travel with them as they are.
class row_sorter {
 public:
  row_sorter(const std::vector<dtype>& types, std::size_t sorted_columns, const budget& room,
             execution how);

  void add(const batch_view& columns);
  /// The next rows in order. None at the end. Nothing may be added after the first call.
  batch next();

 private:
  std::vector<dtype> key_types_;
  aggregator rows_;
  std::optional<merger> sorted_;
};

}  // namespace kvtool::detail::stream
