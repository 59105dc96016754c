#include "core/select_rows.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/build_strings.hpp"
#include "core/elements.hpp"

namespace kvtool::detail {

column row_numbers(std::size_t size) {
  column numbers(dtype::i64, size);
  std::iota(numbers.as<std::int64_t>(), numbers.as<std::int64_t>() + size, 0);
  return numbers;
}

column gather(column_view source, std::span<const std::int64_t> rows, column_view fill) {
  if (is_text(source.type())) {
    const std::string_view absent = fill.empty() ? "" : fill.string_at(0);
    return collect_strings(rows.size(), [&](std::size_t i) {
      return rows[i] < 0 ? absent : source.string_at(rows[i]);
    });
  }
  column result(source.type(), rows.size());
  with_bits(source.type(), [&]<class Bits>(Bits) {
    const Bits absent = fill.empty() ? 0 : load<Bits>(fill.bytes(), 0);
    Bits* out = typed<Bits>(result.bytes());
    parallel_rows(rows.size(), [=](std::size_t i) {
      out[i] = rows[i] < 0 ? absent : load<Bits>(source.bytes(), rows[i]);
    });
  });
  return result;
}

column_table most_frequent(table_view counted, std::size_t wanted) {
  const auto* counts = counted.values.as<count_type>();
  const auto rank = [counts](std::int64_t row) { return std::pair(-counts[row], row); };
  std::vector<std::int64_t> kept(std::min(wanted, counted.keys.size()));
  const auto rows =
      std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(counted.keys.size()));
  std::ranges::partial_sort_copy(rows, kept, {}, rank, rank);
  return {gather(counted.keys, kept), gather(counted.values, kept)};
}

}  // namespace kvtool::detail
