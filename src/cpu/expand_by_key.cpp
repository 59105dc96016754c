#include "cpu/codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/ordered_rows.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {

column expand_by_key(const context& ctx, table_view source, column_view rows, column_view fill) {
  const ordered_rows table(ctx, source, input_order::any, operand::only,
                           ordered_rows::ties::input_order);
  ctx.note("binary-search");
  column result(fill.type(), rows.size());
  const auto width = static_cast<std::uint32_t>(size_of(fill.type()));
  with_bits(rows.type(), [&]<class Bits>(Bits) {
    const key_span<Bits> keys(table.keys());
    const key_span<Bits> queries(rows);
    team(ctx, rows.size()).split(rows.size(), [&, out = result.bytes()](share part) {
      for (std::size_t row = part.first; row < part.last; ++row) {
        const Bits code = queries[row];
        const std::size_t at =
            partition_point(0, keys.size, [&](std::size_t i) { return keys[i] < code; });
        const bool found = at < keys.size && keys[at] == code;
        store_bits(out, width, row,
                   found ? load_bits(table.values().bytes(), width, at)
                         : load_bits(fill.bytes(), width, 0));
      }
    });
  });
  return result;
}

}  // namespace kvtool::detail::cpu
