// An accumulator's unrounded state, so that it can pass to another process of the same version.
#pragma once

#include <kvtool/accumulator.hpp>

namespace kvtool::detail {

struct accumulator_access {
  /// Ascending keys, each with the words of its state. `rows` keeps them too.
  static column_table save(host::accumulator& rows);
  /// Adds what `save` gave, which had values of `value_type`.
  static void restore(host::accumulator& rows, table_view saved, dtype value_type);
  /// Moves all rows to a new accumulator with the same settings.
  static host::accumulator take(host::accumulator& rows);
};

}  // namespace kvtool::detail
