#include "cpu/operations.hpp"

namespace kvtool::detail::cpu {

void count_stored(const context& ctx, const stored_column& keys, std::size_t batch_rows,
                  const site::batch_consumer& consume) {
  column rows(keys.type, std::min<std::uint64_t>(batch_rows, keys.rows));
  for (std::uint64_t first = 0; first < keys.rows; first += batch_rows) {
    rows.resize(std::min<std::uint64_t>(batch_rows, keys.rows - first));
    column_table counted;
    {
      const stage_timer timer(ctx.report, "read");
      keys.read(first * size_of(keys.type), {rows.bytes(), rows.size_bytes()});
    }
    {
      const stage_timer timer(ctx.report, "compute");
      counted = histogram(ctx, rows, input_order::any);
    }
    consume(std::move(counted), rows.size());
  }
}

}  // namespace kvtool::detail::cpu
