#pragma once

#include <kvtool/detail/fail.hpp>

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// Rows in stable key order: the caller's own if they already were, otherwise a copy.
class ordered_rows {
 public:
  /// Throws unsorted_input if the rows were declared sorted and are not.
  ordered_rows(const context& ctx, table_view rows, input_order order,
               operand which = operand::only);

  [[nodiscard]] column_view keys() const { return rows_.keys; }
  [[nodiscard]] column_view values() const { return rows_.values; }

 private:
  column_table copy_;
  table_view rows_;
};

}  // namespace kvtool::detail::cpu
