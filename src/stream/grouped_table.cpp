#include "stream/grouped_table.hpp"

#include "columns/folds.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::detail::stream {

grouped_table::plan::plan(const std::vector<aggregate>& results, const std::vector<dtype>& values) {
  const auto add_fold = [&](aggregate result) {
    folds.push_back(result);
    return folds.size() - 1;
  };
  for (const aggregate& result : results) {
    if (is_foldable(result.op)) {
      origins.push_back({std::nullopt, add_fold(result)});
      continue;
    }
    const bool as_bits = is_float(values.at(result.column)) &&
                         kind_of_reduction(result.op) == reduction_kind::position;
    const std::size_t list =
        std::ranges::find_if(listed,
                             [&](const listed_column& each) {
                               return each.column == result.column && each.as_bits == as_bits;
                             }) -
        listed.begin();
    if (list == listed.size()) listed.push_back({result.column, as_bits});
    origins.push_back({list, listed[list].ops.size()});
    listed[list].ops.push_back(result.op);
    if (result.op == reduce_op::stddev)
      listed[list].mean = add_fold({reduce_op::mean, result.column});
  }
  // The counts tell a list where each key's values end.
  if (!listed.empty()) add_fold({reduce_op::count});
}

grouped_table::grouped_table(dtype keys, const std::vector<dtype>& values,
                             const std::vector<aggregate>& results, const budget& room,
                             const std::function<placement(const budget&)>& place)
    : plan_(results, values),
      room_(room.divided(plan_.listed.size() + 1)),
      folds_({plan_.folds, values}, keys, room_, place(room_)) {
  for (const listed_column& each : plan_.listed)
    lists_.emplace_back(keys, values.at(each.column), each.as_bits, each.ops, room_, place(room_));
}

void grouped_table::add(const batch_view& rows, std::uint64_t position, input_order order) {
  folds_.add(rows, order);
  for (std::size_t i = 0; i < lists_.size(); ++i)
    lists_[i].add({rows.front(), rows.at(1 + plan_.listed[i].column)}, position);
}

void grouped_table::share_out(peers& team, const std::vector<grouped_table*>& tables) {
  std::vector<const run_set*> folded(tables.size());
  std::ranges::transform(tables, folded.begin(),
                         [](const grouped_table* each) { return &each->folds_.runs; });
  const column splitters = agree_on_splitters(team, folded);
  for (grouped_table* each : tables) {
    each->merged_ = own_range(team, each->folds_.runs, splitters);
    for (value_list& list : each->lists_)
      list.start(own_range(team, list.pairs(), value_list::bounds_for(splitters)));
  }
}

batch grouped_table::next(sums form) {
  if (merged_->empty()) return {};
  const fold_rule& rule = merged_->rule();
  column_table partial = merged_->next();
  if (lists_.empty() && plan_.folds.size() == 1 && form == sums::finished) {
    auto [keys, results] = rule.finish(std::move(partial));
    return batch_of(std::move(keys), std::move(results));
  }
  const auto folded = [&](std::size_t index) { return rule.result(view_of(partial), index); };
  std::vector<batch> listed;
  listed.reserve(lists_.size());
  for (std::size_t i = 0; i < lists_.size(); ++i) {
    const std::optional<std::size_t> mean = plan_.listed[i].mean;
    listed.push_back(
        lists_[i].results(folded(plan_.folds.size() - 1), mean ? folded(*mean) : column()));
  }
  batch rows(1);
  for (const origin& each : plan_.origins) {
    rows.push_back(each.list                 ? std::move(listed[*each.list][each.index])
                   : form == sums::as_totals ? rule.totals(view_of(partial), each.index)
                                             : folded(each.index));
  }
  rows.front() = std::move(partial.keys);
  return rows;
}

}  // namespace kvtool::detail::stream
