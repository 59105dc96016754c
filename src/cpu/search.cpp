#include "columns/select_rows.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"

namespace kvtool::detail::cpu {

void search(const context& ctx, const search_job& job) {
  // Without values, rows that move take their numbers along.
  const bool moves = !job.is_sorted && first_descent(ctx, job.table.view);
  const column numbers = moves && !job.values ? row_numbers(job.table.view.size()) : column();
  table_view table{job.table.view, job.values.value_or(numbers)};
  std::optional<ordered_rows> ordered;
  if (moves) {
    ordered.emplace(ctx, table, input_order::any);
    table = {ordered->keys(), ordered->values()};
  }
  ctx.note("binary-search");
  const std::byte* values = moves || job.values ? table.values.bytes() : nullptr;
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
