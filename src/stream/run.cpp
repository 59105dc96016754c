#include "stream/run.hpp"

#include "columns/string_layout.hpp"
#include "stream/budget.hpp"

namespace kvtool::detail::stream {

table_view leading_rows(table_view rows, std::size_t bytes, std::size_t width) {
  const auto cost = [&](std::size_t size) { return footprint(slice(rows, 0, size, width)); };
  return slice(rows, 0, rows_within(rows.keys.size(), bytes, cost), width);
}

void append(column_table& to, table_view rows) {
  to.keys.append(rows.keys);
  to.values.append(rows.values);
}

std::size_t run::held_bytes() const { return footprint(view_of(front_)); }

table_view run::unread() const {
  return slice(view_of(front_), at_, front_.keys.size() - at_, width_);
}

void run::append(table_view rows) {
  if (!rest_) return stream::append(front_, rows);
  while (!rows.keys.empty()) {
    const table_view block = leading_rows(rows, block_bytes_, width_);
    rest_->push({block.keys, block.values});
    rows = slice(rows, block.keys.size(), rows.keys.size() - block.keys.size(), width_);
  }
}

void run::spill(std::shared_ptr<byte_spool> file, std::size_t block_bytes) {
  if (rest_) return;
  rest_.emplace(std::move(file));
  block_bytes_ = block_bytes;
  append(unread());
  front_ = {column(front_.keys.type(), 0), column(front_.values.type(), 0)};
  at_ = 0;
}

table_view run::peek(std::size_t bytes) {
  if (is_spilled() && footprint(unread()) < bytes) {
    front_ = {column(unread().keys), column(unread().values)};
    at_ = 0;
    while (is_spilled() && held_bytes() < bytes) {
      const batch block = rest_->pop();
      stream::append(front_, {block[0], block[1]});
    }
  }
  return leading_rows(unread(), bytes, width_);
}

column_table run::take(std::size_t bytes) {
  const table_view rows = peek(bytes);
  if (at_ == 0)
    return std::exchange(front_, {column(rows.keys.type(), 0), column(rows.values.type(), 0)});
  consume(rows.keys.size());
  return {column(rows.keys), column(rows.values)};
}

}  // namespace kvtool::detail::stream
