#include "cli/order_check.hpp"

#include "cpu/codes.hpp"
#include "stream/key_search.hpp"

namespace kvtool::cli {

using namespace detail::stream;

bool order_check::add(column_view keys) {
  if (rows_ == 0) first_key_ = column(first_of(keys));
  const auto row =
      rows_ != 0 && is_below(first_of(keys), last_key_) ? 0 : detail::cpu::first_descent({}, keys);
  if (row) descent_ = rows_ + *row;
  last_key_ = column(last_of(keys));
  rows_ += keys.size();
  return !descent_;
}

void order_check::end_file() {
  const column_view descent = descent_ ? column_view(&*descent_, 1) : column_view();
  for (detail::batch& share : team_.all_gather({{&rows_, 1}, first_key_, last_key_, descent})) {
    const std::uint64_t rows = *share[0].as<std::uint64_t>();
    if (rows == 0) continue;
    if (rows_before_ != 0 && is_below(share[1], highest_key_))
      detail::fail_unsorted(rows_before_, which_);
    if (!share[3].empty())
      detail::fail_unsorted(rows_before_ + *share[3].as<std::uint64_t>(), which_);
    highest_key_ = std::move(share[2]);
    rows_before_ += rows;
  }
  rows_ = 0;
}

}  // namespace kvtool::cli
