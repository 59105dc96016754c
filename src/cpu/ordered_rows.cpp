#include "cpu/ordered_rows.hpp"

#include "cpu/codes.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

ordered_rows::ordered_rows(const context& ctx, table_view rows, input_order order, operand which)
    : rows_(rows) {
  const auto descent = first_descent(ctx, rows.keys);
  if (!descent) return;
  if (order == input_order::sorted) fail_unsorted(*descent, which);

  const std::size_t size = rows.keys.size();
  const auto width = static_cast<std::uint32_t>(size_of(rows.values.type()));
  const buffer<coded_pair> sorted = sorted_pairs(ctx, rows.keys, rows.values);

  copy_ = {column(rows.keys.type(), size), column(rows.values.type(), size)};
  rows_ = view_of(copy_);
  with_word(rows.keys.type(), [&]<class Code>(Code) {
    const key_writer<Code> keys(copy_.keys.bytes(), rows.keys.type());
    team(ctx, size).split(size, [&, out = copy_.values.bytes()](share part) {
      for (std::size_t row = part.first; row < part.last; ++row) {
        const auto [payload, code] = sorted[row];
        keys.put(row, static_cast<Code>(code));
        store_bits(out, width, row, payload);
      }
    });
  });
}

}  // namespace kvtool::detail::cpu
