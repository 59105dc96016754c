#include "cli/commands.hpp"
#include "core/select_rows.hpp"

namespace kvtool::cli {
namespace {

/// The rows whose value is not zero.
column_table changed_rows(const column_table& all) {
  std::vector<std::int64_t> rows;
  for (std::size_t row = 0; row < all.values.size(); ++row) {
    if (io::element_value(all.values, row) != 0) rows.push_back(static_cast<std::int64_t>(row));
  }
  return {detail::gather(all.keys, rows), detail::gather(all.values, rows)};
}

}  // namespace

void diff(session& run) {
  const io::batch a = run.read_all(*run.open(0, wanted::keys_and_value));
  const io::batch b = run.read_all(*run.open(1, wanted::keys_and_value));
  column_table result =
      host::diff({a[0], a[1]}, {b[0], b[1]}, {run.given().join, run.given().order()}, run.how());
  if (run.given().changed) result = changed_rows(result);
  run.begin_output({{"key", result.keys.type()}, {"value", result.values.type()}},
                   result.keys.size());
  run.write({result.keys, result.values});
}

}  // namespace kvtool::cli
