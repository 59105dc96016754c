#include "stream/pick_rule.hpp"

#include "columns/elements.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::detail::stream {

void pick(pick_rule rule, column_view values, column_view positions,
          std::span<const std::int64_t> group_of, std::size_t groups,
          const std::function<void(std::size_t group)>& disagree, batch& picks) {
  constexpr std::int64_t none = -1;
  constexpr std::int64_t several = -2;
  const auto position = [&](std::int64_t row) {
    return load<std::int64_t>(positions.bytes(), row);
  };
  const auto winner = [&](std::int64_t old, std::int64_t row) {
    switch (rule) {
      case pick_rule::first: return position(row) < position(old) ? row : old;
      case pick_rule::last: return position(row) > position(old) ? row : old;
      case pick_rule::least: return values.string_at(row) < values.string_at(old) ? row : old;
      case pick_rule::greatest: return values.string_at(row) > values.string_at(old) ? row : old;
      case pick_rule::agreed:
        if (values.string_at(row) != values.string_at(old)) disagree(group_of[row]);
        return old;
      case pick_rule::sole: break;
    }
    return several;
  };
  std::vector<std::int64_t> chosen(groups, none);
  for (std::int64_t row = 0; row < std::ssize(group_of); ++row) {
    if (values.is_missing(row)) continue;
    std::int64_t& best = chosen[group_of[row]];
    best = best == none ? row : winner(best, row);
  }
  column& picked = picks.emplace_back(gather(values.with_validity(nullptr), chosen));
  if (values.validity() != nullptr)
    mark_missing(picked, [&](std::size_t group) { return chosen[group] == none; });
  picks.push_back(needs_positions(rule) ? gather(positions, chosen) : column(dtype::i64, 0));
}

}  // namespace kvtool::detail::stream
