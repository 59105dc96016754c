#include "stream/grouped_table.hpp"

#include "columns/folds.hpp"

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

grouped_table::grouped_table(dtype keys, const std::vector<dtype>& values,
                             const std::vector<statistic>& results, const budget& room,
                             execution how, std::uint64_t total_bytes) {
  std::vector<aggregate> folds;
  const auto add_fold = [&](aggregate result) {
    folds.push_back(result);
    return folds.size() - 1;
  };
  for (const statistic& result : results) {
    if (const auto rule =
            rule_for(result.op, result.column ? values.at(*result.column) : dtype::i64)) {
      origins_.push_back({std::nullopt, add_fold({*rule, result.column})});
      continue;
    }
    const std::size_t column = result.column.value();
    const std::size_t list =
        std::ranges::find(lists_, column, &listed_column::column) - lists_.begin();
    if (list == lists_.size()) lists_.push_back({column, {}, add_fold({reduce_op::count, column})});
    origins_.push_back({list, lists_[list].results.size()});
    lists_[list].results.push_back(result);
    if (result.op == reduce_op::stddev) lists_[list].mean = add_fold({reduce_op::mean, column});
  }
  const budget part = room.divided(lists_.size() + 1);
  folds_.emplace(fold_rule(folds, values), keys, part, how, total_bytes);
  for (listed_column& list : lists_)
    list.values.emplace(keys, values.at(list.column), list.results, part, how, total_bytes);
}

void grouped_table::add(const batch_view& rows, input_order order, std::uint64_t position) {
  folds_->add(rows, order, position);
  for (listed_column& list : lists_) list.values->add({rows.front(), rows.at(1 + list.column)});
}

void grouped_table::share_out(peers& team) {
  const column splitters = agree_on_splitters(team, {&folds_->runs});
  merged_ = own_range(team, folds_->runs, splitters);
  for (listed_column& list : lists_) list.values->share_out(team, splitters);
}

batch grouped_table::next() {
  batch folded = merged_->next_finished();
  if (folded.empty()) return {};
  std::vector<batch> listed;
  listed.reserve(lists_.size());
  for (listed_column& list : lists_)
    listed.push_back(list.values->results(
        folded[1 + list.count], list.mean ? folded[1 + *list.mean].view() : column_view()));
  batch rows = batch_of(std::move(folded.front()));
  for (const origin& each : origins_)
    rows.push_back(std::move(each.list ? listed[*each.list][each.index] : folded[1 + each.index]));
  return rows;
}

}  // namespace kvtool::detail::stream
