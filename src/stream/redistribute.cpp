#include "stream/redistribute.hpp"

#include <numeric>

#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

std::vector<batch_view> cut_by_rank(const batch_view& rows, column_view splitters,
                                    std::size_t ranks) {
  std::vector<batch_view> parts(ranks);
  for (std::size_t rank = 0, first = 0; rank < ranks; ++rank) {
    const std::size_t end = rank < splitters.size()
                                ? rows_up_to(rows[key_column], splitters.slice(rank, 1))
                                : keys_in(rows);
    parts[rank] = some_keys(rows, first, end - first);
    first = end;
  }
  return parts;
}

/// In rounds, so that no rank receives more at once than it may hold.
run_set exchange_ranges(peers& team, run_set& table, column_view splitters) {
  const std::size_t quota = table.room().held_bytes() / team.size();
  run_set received = table.twin();
  merger local = table.finish();
  batch rows;
  std::vector<batch_view> unsent;
  const auto all_sent = [&] {
    return std::ranges::all_of(unsent, [](const batch_view& part) { return keys_in(part) == 0; });
  };
  while (team.sum(all_sent() && local.empty() ? 0 : 1) != 0) {
    if (all_sent()) {
      rows = local.next();
      unsent = cut_by_rank(view_of(rows), splitters, team.size());
    }
    std::vector<batch_view> outgoing;
    for (batch_view& part : unsent) {
      const std::size_t sent = keys_in(outgoing.emplace_back(leading_keys(part, quota)));
      part = some_keys(part, sent, keys_in(part) - sent);
    }
    received.make_room();
    for (batch& each : team.exchange(outgoing)) received.add(std::move(each));
  }
  return received;
}

}  // namespace

column agree_on_splitters(peers& team, const std::vector<const run_set*>& tables) {
  column_table sample{column(tables.front()->key_type(), 0), column(dtype::i64, 0)};
  if (team.is_alone()) return std::move(sample.keys);
  for (const run_set* table : tables) {
    for (const batch& each : team.all_gather({table->sample().keys, table->sample().values})) {
      sample.keys.append(each[0]);
      sample.values.append(each[1]);
    }
  }
  auto [keys, weights] =
      host::reduce(view_of(sample), reduce_op::sum, input_order::any, backend::cpu);
  const std::span through(weights.as<count_type>(), weights.size());
  std::inclusive_scan(through.begin(), through.end(), through.begin());
  column splitters(keys.type(), 0);
  for (std::size_t rank = 1; rank < team.size() && !keys.empty(); ++rank) {
    const auto due = static_cast<count_type>(wide_int{through.back()} * rank / team.size());
    splitters.append(
        keys.view().slice(std::ranges::lower_bound(through, due) - through.begin(), 1));
  }
  return splitters;
}

merger own_range(peers& team, run_set& table, column_view splitters) {
  return team.is_alone() ? table.finish() : exchange_ranges(team, table, splitters).finish();
}

}  // namespace kvtool::detail::stream
