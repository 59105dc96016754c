#include "stream/sorted_partials.hpp"

#include "base/report.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {

sorted_partials::sorted_partials(row_source rows, fold_rule rule, const budget& room, execution how)
    : rows_(std::move(rows)), rule_(std::move(rule)), step_bytes_(room.step_bytes()), how_(how) {
  note_path(how.report, "sorted-streams");
  waiting_ = collapse_more();
}

batch sorted_partials::collapse_more() {
  const batch_view piece =
      leading_piece(rows_.rest(), rule_.width() * sizeof(count_type), step_bytes_);
  if (keys_in(piece) == 0) return rule_.empty(piece.front().type());
  rows_.skip(keys_in(piece));
  return rule_.collapse(piece, 0, input_order::sorted, how_);
}

batch sorted_partials::next() {
  while (true) {
    batch ready = std::exchange(waiting_, collapse_more());
    if (keys_in(waiting_) == 0 || is_below(last_of(ready.front()), first_of(waiting_.front())))
      return ready;
    const batch_view before = view_of(ready);
    const batch_view after = view_of(waiting_);
    const std::size_t last = keys_in(before) - 1;
    const batch shared =
        rule_.combine(view_of(joined({some_keys(before, last, 1), some_keys(after, 0, 1)})));
    waiting_ = joined({view_of(shared), some_keys(after, 1, keys_in(after) - 1)});
    if (last != 0) return copy_of(some_keys(before, 0, last));
  }
}

}  // namespace kvtool::detail::stream
