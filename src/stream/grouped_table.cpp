#include "stream/grouped_table.hpp"

#include "columns/folds.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::detail::stream {

namespace {

/// How a fold_rule finds `op`. Unset if only a list of the values can.
std::optional<std::variant<reduce_op, pick_rule>> rule_for(reduce_op op, dtype values) {
  if (op == reduce_op::first) return pick_rule::first;
  if (op == reduce_op::last) return pick_rule::last;
  if (op == reduce_op::min && is_text(values)) return pick_rule::least;
  if (op == reduce_op::max && is_text(values)) return pick_rule::greatest;
  switch (kind_of_reduction(op)) {
    case reduction_kind::tally:
    case reduction_kind::fold:
    case reduction_kind::position: return op;
    case reduction_kind::spread:
    case reduction_kind::ranks: break;
  }
  return std::nullopt;
}

}  // namespace

grouped_table::plan::plan(const std::vector<statistic>& results, const std::vector<dtype>& values) {
  const auto add_fold = [&](aggregate result) {
    folds.push_back(result);
    return folds.size() - 1;
  };
  for (const statistic& result : results) {
    if (const auto rule =
            rule_for(result.op, result.column ? values.at(*result.column) : dtype::i64)) {
      origins.push_back({std::nullopt, add_fold({*rule, result.column})});
      continue;
    }
    const std::size_t column = result.column.value();
    const std::size_t list =
        std::ranges::find(listed, column, &listed_column::column) - listed.begin();
    if (list == listed.size()) listed.push_back({column, {}, add_fold({reduce_op::count, column})});
    origins.push_back({list, listed[list].results.size()});
    listed[list].results.push_back(result);
    if (result.op == reduce_op::stddev) listed[list].mean = add_fold({reduce_op::mean, column});
  }
}

grouped_table::grouped_table(dtype keys, const std::vector<dtype>& values,
                             const std::vector<statistic>& results, const budget& room,
                             execution how, std::uint64_t total_bytes)
    : plan_(results, values),
      room_(room.divided(plan_.listed.size() + 1)),
      folds_({plan_.folds, values}, keys, room_, how, total_bytes) {
  for (const listed_column& each : plan_.listed)
    lists_.emplace_back(keys, values.at(each.column), each.results, room_, how, total_bytes);
}

void grouped_table::add(const batch_view& rows, input_order order, std::uint64_t position) {
  folds_.add(rows, order, position);
  for (std::size_t i = 0; i < lists_.size(); ++i)
    lists_[i].add({rows.front(), rows.at(1 + plan_.listed[i].column)});
}

void grouped_table::share_out(peers& team) {
  const column splitters = agree_on_splitters(team, {&folds_.runs});
  merged_ = own_range(team, folds_.runs, splitters);
  for (value_list& list : lists_)
    list.start(own_range(team, list.pairs(), value_list::bounds_for(splitters)));
}

batch grouped_table::next() {
  batch folded = merged_->next_finished();
  if (folded.empty()) return {};
  std::vector<batch> listed;
  listed.reserve(lists_.size());
  for (std::size_t i = 0; i < lists_.size(); ++i) {
    const listed_column& own = plan_.listed[i];
    listed.push_back(lists_[i].results(folded[1 + own.count],
                                       own.mean ? folded[1 + *own.mean].view() : column_view()));
  }
  batch rows = batch_of(std::move(folded.front()));
  for (const origin& each : plan_.origins)
    rows.push_back(std::move(each.list ? listed[*each.list][each.index] : folded[1 + each.index]));
  return rows;
}

}  // namespace kvtool::detail::stream
