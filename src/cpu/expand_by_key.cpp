#include <array>

#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"

namespace kvtool::detail::cpu {

namespace {

/// Searches run side by side, without branches, so that their cache misses overlap.
constexpr std::size_t lanes = 16;

/// For each code, the first row of `keys` that is not below it, or else the last.
template <class Bits>
std::array<std::size_t, lanes> search(key_span<Bits> keys, const std::array<Bits, lanes>& codes) {
  std::array<std::size_t, lanes> rows{};
  for (std::size_t size = keys.size; size > 1; size -= size / 2) {
    for (std::size_t i = 0; i < lanes; ++i)
      rows[i] += size / 2 & -static_cast<std::size_t>(keys[rows[i] + size / 2 - 1] < codes[i]);
  }
  return rows;
}

}  // namespace

column expand_by_key(const context& ctx, table_view source, column_view rows, column_view fill) {
  const ordered_rows table(ctx, source, input_order::any);
  ctx.note("binary-search");
  column result(fill.type(), rows.size());
  const auto width = static_cast<std::uint32_t>(size_of(fill.type()));
  with_bits(rows.type(), [&]<class Bits>(Bits) {
    const key_span<Bits> keys(table.keys());
    const key_span<Bits> queries(rows);
    team(ctx, rows.size()).split(rows.size(), [&, out = result.bytes()](share part) {
      for (std::size_t first = part.first; first < part.last; first += lanes) {
        const std::size_t size = std::min(lanes, part.last - first);
        std::array<Bits, lanes> codes{};
        for (std::size_t i = 0; i < size; ++i) codes[i] = queries[first + i];
        const auto at = search(keys, codes);
        for (std::size_t i = 0; i < size; ++i) {
          const bool found = keys.size != 0 && keys[at[i]] == codes[i];
          store_bits(out, width, first + i,
                     found ? load_bits(table.values().bytes(), width, at[i])
                           : load_bits(fill.bytes(), width, 0));
        }
      }
    });
  });
  return result;
}

}  // namespace kvtool::detail::cpu
