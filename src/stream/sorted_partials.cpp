#include "stream/sorted_partials.hpp"

#include "base/report.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {

sorted_partials::sorted_partials(row_source source, fold_rule rule, const budget& room,
                                 execution how)
    : source_(std::move(source)),
      rule_(std::move(rule)),
      step_bytes_(room.step_bytes()),
      how_(how) {
  note_path(how.report, "sorted-streams");
}

batch sorted_partials::collapse_more() {
  if (!rows_ || at_ == keys_in(*rows_)) {
    rows_.reset();
    rows_ = source_();
    at_ = 0;
    if (!rows_) return {};
  }
  const batch_view rest = slice(view_of(*rows_), at_, keys_in(*rows_) - at_);
  const batch_view piece = leading_piece(rest, rule_.width() * sizeof(count_type), step_bytes_);
  at_ += keys_in(piece);
  return rule_.collapse(piece, 0, input_order::sorted, how_);
}

batch sorted_partials::next() {
  if (waiting_.empty()) waiting_ = collapse_more();
  batch ready = std::exchange(waiting_, waiting_.empty() ? batch() : collapse_more());
  if (waiting_.empty() || is_below(last_of(ready[key_column]), first_of(waiting_[key_column])))
    return ready;
  const batch_view before = view_of(ready);
  const batch_view after = view_of(waiting_);
  const std::size_t last = keys_in(before) - 1;
  const batch shared =
      rule_.combine(view_of(joined({some_keys(before, last, 1), some_keys(after, 0, 1)})));
  waiting_ = joined({view_of(shared), some_keys(after, 1, keys_in(after) - 1)});
  return copy_of(some_keys(before, 0, last));
}

}  // namespace kvtool::detail::stream
