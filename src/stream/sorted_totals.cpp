#include "stream/sorted_totals.hpp"

#include "base/report.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

fold_rule sums_of_all(const std::vector<dtype>& values) {
  std::vector<aggregate> sums(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) sums[i] = {reduce_op::sum, i};
  return {sums, values};
}

}  // namespace

sorted_totals::sorted_totals(row_source source, const std::vector<dtype>& values,
                             const budget& room, execution how)
    : source_(std::move(source)),
      columns_(values.size()),
      rule_(sums_of_all(values)),
      step_bytes_(room.step_bytes()),
      how_(how) {
  note_path(how.report, "sorted-streams");
}

std::optional<column_table> sorted_totals::collapse_more() {
  if (!rows_ || at_ == rows_->front().size()) {
    rows_.reset();
    rows_ = source_();
    at_ = 0;
    if (!rows_) return std::nullopt;
  }
  const table_view leading{rows_->front(), rows_->back()};
  const std::size_t size =
      rows_within(leading.keys.size() - at_, step_bytes_, [&](std::size_t tried) {
        return working_bytes(slice(leading, at_, tried), rule_.width() * sizeof(count_type));
      });
  const batch_view part = detail::slice(view_of(*rows_), std::exchange(at_, at_ + size), size);
  return rule_.collapse(part.front(), {part.begin() + 1, part.end()}, input_order::sorted, how_);
}

batch sorted_totals::next() {
  std::optional<column_table> later = collapse_more();
  if (!later && !waiting_) return {};
  column_table ready = waiting_ ? std::move(*waiting_) : rule_.empty(later->keys.type());
  std::size_t size = ready.keys.size();
  if (later && size != 0 && !is_below(last_of(ready.keys), first_of(later->keys))) {
    --size;
    rule_.add_state(later->values.bytes(),
                    ready.values.bytes() + size * rule_.width() * sizeof(count_type));
  }
  waiting_ = std::move(later);
  batch totals(1);
  for (std::size_t i = 0; i < columns_; ++i)
    totals.push_back(rule_.totals(slice(view_of(ready), 0, size, rule_.width()), i));
  ready.keys.resize(size);
  totals.front() = std::move(ready.keys);
  return totals;
}

}  // namespace kvtool::detail::stream
