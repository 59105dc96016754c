// An accumulator's unrounded state, so that it can pass to another process. Pickles hold it, so
// `restore` must take whatever any release has saved.
#pragma once

#include <kvtool/accumulator.hpp>

namespace kvtool::detail {

struct accumulator_access {
  /// Ascending keys, each with the words of its state. `rows` keeps them too.
  ///
  /// If any key or value was missing, more words follow: each key's `gap_count`, then the state and
  /// the `gap_count` of the missing key, which is 0 if there is none.
  static column_table save(host::accumulator& rows);
  /// Adds what `save` gave, which had values of `value_type`.
  static void restore(host::accumulator& rows, table_view saved, dtype value_type);
  /// Before any rows, gives the sums or means another type, which must suit their values.
  static void round_to(host::accumulator& rows, dtype type);
  /// Moves all rows to a new accumulator with the same settings.
  static host::accumulator take(host::accumulator& rows);
};

}  // namespace kvtool::detail
