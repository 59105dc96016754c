#include "stream/merger.hpp"

#include "base/parallel.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {

merger::merger(std::vector<run> runs, fold_rule rule, dtype key_type, std::size_t step_bytes)
    : runs_(std::move(runs)), rule_(std::move(rule)), key_type_(key_type), step_bytes_(step_bytes) {
  std::erase_if(runs_, std::mem_fn(&run::empty));
}

batch merger::next() {
  if (runs_.empty()) return rule_.empty(key_type_);
  batch rows = runs_.size() == 1 ? runs_.front().take(step_bytes_) : merge_step();
  std::erase_if(runs_, std::mem_fn(&run::empty));
  return rows;
}

batch merger::merge_step() {
  std::vector<batch_view> parts(runs_.size());
  parallel_for(
      runs_.size(),
      [&](std::size_t i) { parts[i] = runs_[i].peek(step_bytes_ / runs_.size() + 1); },
      threads_for_bytes(step_bytes_));
  std::optional<column_view> bound;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const column_view last = last_of(parts[i].front());
    if (!runs_[i].ends_after(parts[i].front().size()) && (!bound || is_below(last, *bound)))
      bound = last;
  }
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    if (bound) parts[i] = some_keys(parts[i], 0, rows_up_to(parts[i].front(), *bound));
    runs_[i].consume(parts[i].front().size());
  }
  std::erase_if(parts, [](const batch_view& part) { return part.front().empty(); });

  // Runs of sorted input do not overlap, and need only to be put end to end.
  std::ranges::sort(parts, is_below, [](const batch_view& part) { return first_of(part.front()); });
  const bool overlap =
      std::ranges::adjacent_find(parts, [](const batch_view& a, const batch_view& b) {
        return !is_below(last_of(a.front()), first_of(b.front()));
      }) != parts.end();
  batch all = joined(std::move(parts));
  return overlap ? rule_.combine(view_of(all)) : std::move(all);
}

}  // namespace kvtool::detail::stream
