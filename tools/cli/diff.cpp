#include "cli/commands.hpp"

namespace kvtool::cli {

void diff(session& run) {
  const io::batch a = run.read_all(*run.open(0, wanted::keys_and_value));
  const io::batch b = run.read_all(*run.open(1, wanted::keys_and_value));
  const column_table result = host::diff({a[0], a[1]}, {b[0], b[1]}, {run.given().join, run.given().order()}, run.how());
  run.begin_output({{"key", result.keys.type()}, {"value", result.values.type()}}, result.keys.size());
  run.write({result.keys, result.values});
}

}  // namespace kvtool::cli
