#pragma once

#include "stream/aggregator.hpp"

namespace kvtool::detail::stream {

/// Sorts any number of rows by their leading columns, in which no two rows are alike and none is
/// missing. The other columns travel with them as they are.
class row_sorter {
 public:
  row_sorter(std::size_t sorted_columns, budget room, execution how)
      : sorted_columns_(sorted_columns), room_(std::move(room)), how_(how) {}

  /// `order` is that of these rows among themselves.
  void add(const batch_view& columns, input_order order = input_order::any);
  /// As a row_source, but with one column if nothing was added. Nothing may be added afterwards.
  batch_view next();

 private:
  std::size_t sorted_columns_;
  budget room_;
  execution how_;
  std::vector<dtype> key_types_;
  std::optional<aggregator> rows_;
  std::optional<merger> sorted_;
  batch given_;
};

}  // namespace kvtool::detail::stream
