// An expansion in pieces, so that its size is bounded by nothing but 2^63 rows.
#pragma once

#include <kvtool/column.hpp>

#include <functional>

namespace kvtool::detail::stream {

/// Totals counts batch by batch. Throws as `host::expand` does, naming rows from the first batch
/// on.
class count_total {
 public:
  void add(column_view counts);
  [[nodiscard]] std::uint64_t value() const { return total_; }

 private:
  std::uint64_t total_ = 0;
  std::uint64_t rows_ = 0;
};

/// Cuts the expansion of checked counts into pieces of about `piece_bytes`. `expand` gets the rows
/// of the table that a piece covers, and i64 counts that say how much of each it has.
void for_each_piece(table_view rows, std::size_t piece_bytes,
                    const std::function<void(table_view rows, column_view counts)>& expand);

}  // namespace kvtool::detail::stream
