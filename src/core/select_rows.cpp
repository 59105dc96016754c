#include "core/select_rows.hpp"

#include <numeric>

#include "core/elements.hpp"

namespace kvtool::detail {

column row_numbers(std::size_t size) {
  column numbers(dtype::i64, size);
  std::iota(numbers.as<std::int64_t>(), numbers.as<std::int64_t>() + size, 0);
  return numbers;
}

column gather(column_view source, std::span<const std::int64_t> rows, column_view fill) {
  column result(source.type(), rows.size());
  with_bits(source.type(), [&]<class Bits>(Bits) {
    const Bits absent = fill.empty() ? 0 : load<Bits>(fill.bytes(), 0);
    Bits* out = typed<Bits>(result.bytes());
    for (const std::int64_t row : rows) *out++ = row < 0 ? absent : load<Bits>(source.bytes(), row);
  });
  return result;
}

}  // namespace kvtool::detail
