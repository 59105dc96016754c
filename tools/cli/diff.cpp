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
  const std::span<input> sides = run.open_inputs(wanted::keys_and_value);
  const column_table a = run.read_all(sides.first(1));
  const column_table b = run.read_all(sides.last(1));
  column_table result =
      host::diff(view_of(a), view_of(b), {run.given().join, run.given().order()}, run.how());
  if (run.given().changed) result = changed_rows(result);
  run.begin_output(run.keys(), {{"value", result.values.type()}}, result.keys.size());
  run.write({result.keys, result.values});
}

}  // namespace kvtool::cli
