#include "cpu/operations.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Searches run side by side, without branches, so that their cache misses overlap.
constexpr std::size_t search_lanes = 16;

/// For each code, the first row of `keys` that is not below it, or else the last.
template <class Bits>
std::array<std::size_t, search_lanes> bisect(key_span<Bits> keys,
                                             const std::array<Bits, search_lanes>& codes) {
  std::array<std::size_t, search_lanes> rows{};
  for (std::size_t size = keys.size; size > 1; size -= size / 2) {
    for (std::size_t i = 0; i < search_lanes; ++i)
      rows[i] += size / 2 & -static_cast<std::size_t>(keys[rows[i] + size / 2 - 1] < codes[i]);
  }
  return rows;
}

}  // namespace

void search(const context& ctx, const search_job& job) {
  table_view table{job.table.view, job.values.value_or(column_view())};
  // Without values, rows that move take their numbers along.
  column_table moved;
  if (!job.is_sorted && first_descent(ctx, table.keys))
    table = view_of(moved = in_key_order(ctx, table.keys, table.values));
  ctx.note("binary-search");
  const std::byte* values = table.values.bytes();
  const auto width = static_cast<std::uint32_t>(job.values ? size_of(job.values->type()) : 8);
  with_bits(table.keys.type(), [&]<class Bits>(Bits) {
    const key_span<Bits> keys(table.keys);
    const key_span<Bits> queries(job.queries.view);
    team(ctx, queries.size).split(queries.size, [=](share part) {
      for (std::size_t first = part.first; first < part.last; first += search_lanes) {
        const std::size_t size = std::min(search_lanes, part.last - first);
        std::array<Bits, search_lanes> codes{};
        for (std::size_t i = 0; i < size; ++i) codes[i] = queries[first + i];
        const auto at = bisect(keys, codes);
        for (std::size_t i = 0; i < size; ++i) {
          const bool found = keys.size != 0 && keys[at[i]] == codes[i];
          if (job.found != nullptr) job.found[first + i] = found ? 1 : 0;
          if (job.out == nullptr) continue;
          store_bits(job.out, width, first + i,
                     !found              ? job.fill
                     : values != nullptr ? load_bits(values, width, at[i])
                                         : at[i]);
        }
      }
    });
  });
}

}  // namespace kvtool::detail::cpu
