#include "columns/bin_numbers.hpp"

#include <kvtool/detail/fail.hpp>

#include "base/parallel.hpp"
#include "columns/convert.hpp"
#include "columns/elements.hpp"

namespace kvtool::detail {

column bin_numbers(column_view stored, const equal_bins& range) {
  column numbers(dtype::u64, stored.size());
  const converted wide = computable(stored);
  const column_view values = wide;
  with_type(values.type(), [&]<class Value>(Value) {
    parallel_rows(values.size(), [&, out = numbers.as<std::uint64_t>()](std::size_t row) {
      out[row] = range.bin_of(load<Value>(values.bytes(), row));
      if (out[row] == range.bins && !range.drop_outside)
        fail_outside_range(describe(values, row), range);
    });
  });
  return numbers;
}

}  // namespace kvtool::detail
