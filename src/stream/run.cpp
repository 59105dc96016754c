#include "stream/run.hpp"

#include "stream/budget.hpp"

namespace kvtool::detail::stream {

std::size_t run::held_bytes() const { return footprint(view_of(front_)); }

batch_view run::unread() const { return some_keys(view_of(front_), at_, keys_in(front_) - at_); }

void run::append(batch_view rows) {
  if (!rest_) return stream::append(front_, rows);
  while (keys_in(rows) != 0) {
    const batch_view block = leading_keys(rows, block_bytes_);
    rest_->push(block);
    largest_block_ = std::max(largest_block_, footprint(block));
    rows = some_keys(rows, keys_in(block), keys_in(rows) - keys_in(block));
  }
}

void run::spill(std::shared_ptr<byte_spool> file, std::size_t block_bytes) {
  if (rest_) return;
  // Each column of a block costs a header and an allocation, which its rows must outweigh.
  constexpr std::size_t least_column_bytes = 768;
  rest_.emplace(std::move(file));
  block_bytes_ = std::max(block_bytes, least_column_bytes * front_.size());
  append(unread());
  front_ = copy_of(some_keys(view_of(front_), 0, 0));
  at_ = 0;
}

batch_view run::peek(std::size_t bytes) {
  std::size_t held = footprint(unread());
  // To the nearest block, since that of a long row may be all that was asked for.
  const auto wants_more = [&] {
    return is_spilled() && (held == 0 || held + largest_block_ / 2 < bytes);
  };
  if (wants_more()) {
    std::deque<batch> blocks;
    std::vector<batch_view> parts{unread()};
    for (; wants_more(); held += footprint(parts.back()))
      parts.push_back(view_of(blocks.emplace_back(rest_->pop())));
    front_ = joined(std::move(parts));
    at_ = 0;
  }
  return leading_keys(unread(), bytes);
}

batch run::take(std::size_t bytes) {
  const batch_view rows = peek(bytes);
  if (at_ == 0) return std::exchange(front_, copy_of(some_keys(rows, 0, 0)));
  consume(keys_in(rows));
  return copy_of(rows);
}

}  // namespace kvtool::detail::stream
