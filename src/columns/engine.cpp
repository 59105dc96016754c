#include "columns/engine.hpp"

#include "columns/select_rows.hpp"

namespace kvtool::detail {

column_table tuned_engine::inverse_index(column_view keys) {
  column found = histogram(keys, input_order::any).keys;
  constexpr std::int64_t unused = 0;
  column numbers = expand_by_key({found, row_numbers(found.size())}, keys, {&unused, 1});
  return {std::move(found), std::move(numbers)};
}

column_table tuned_engine::first_occurrence(column_view keys) {
  return reduce({keys, row_numbers(keys.size())}, reduce_op::min, input_order::any);
}

column_table tuned_engine::top(column_view keys, std::size_t wanted, input_order order) {
  return most_frequent(view_of(histogram(keys, order)), wanted);
}

}  // namespace kvtool::detail
