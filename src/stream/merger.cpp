#include "stream/merger.hpp"

#include "columns/select_rows.hpp"
#include "stream/budget.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {

merger::merger(std::vector<run> runs, fold_rule rule, dtype key_type, std::size_t step_bytes)
    : runs_(std::move(runs)), rule_(std::move(rule)), key_type_(key_type), step_bytes_(step_bytes) {
  std::erase_if(runs_, std::mem_fn(&run::empty));
}

column_table merger::next() {
  if (runs_.empty()) return rule_.empty(key_type_);
  column_table rows = runs_.size() == 1 ? runs_.front().take(step_bytes_) : merge_step();
  std::erase_if(runs_, std::mem_fn(&run::empty));
  return rows;
}

column_table merger::merge_step() {
  std::vector<table_view> parts(runs_.size());
  parallel_for(
      runs_.size(),
      [&](std::size_t i) { parts[i] = runs_[i].peek(step_bytes_ / runs_.size() + 1); },
      threads_for_bytes(step_bytes_));
  std::optional<column_view> bound;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const column_view last = last_of(parts[i].keys);
    if (!runs_[i].ends_after(parts[i].keys.size()) && (!bound || is_below(last, *bound)))
      bound = last;
  }
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    if (bound) parts[i] = slice(parts[i], 0, rows_up_to(parts[i].keys, *bound), rule_.width());
    runs_[i].consume(parts[i].keys.size());
  }
  std::erase_if(parts, [](const table_view& part) { return part.keys.empty(); });

  // Runs of sorted input do not overlap, and need only to be put end to end.
  std::ranges::sort(parts, is_below, [](const table_view& part) { return first_of(part.keys); });
  const bool overlap =
      std::ranges::adjacent_find(parts, [](const table_view& a, const table_view& b) {
        return !is_below(last_of(a.keys), first_of(b.keys));
      }) != parts.end();
  batch_view keys;
  batch_view states;
  for (const table_view& part : parts) {
    keys.push_back(part.keys);
    states.push_back(part.values);
  }
  column_table all{concatenate(keys), concatenate(states)};
  return overlap ? rule_.combine(view_of(all)) : std::move(all);
}

}  // namespace kvtool::detail::stream
