// Missing rows are dealt with at the edge, so that no stage knows of them. They come only from host
// memory.
#pragma once

#include "columns/batch.hpp"
#include "columns/missing.hpp"
#include "ops/host_sinks.hpp"

namespace kvtool::detail::ops {

/// Throws invalid_argument for a matrix with missing cells, whose rows would be neither.
bool has_missing_rows(value_rows values);
bool has_missing_rows(const key_columns& keys);

/// Keys in which each column with missing rows has a column of flags before it, which makes those
/// rows one key, last.
class flagged_keys {
 public:
  /// `second` may have no parts. Unless they `match`, its missing keys differ from the first's.
  flagged_keys(key_columns& first, key_columns& second, bool match);

  /// Turns the flags of the keys in `sink` back into validity bits.
  void restore(batch& out);

  host_keys sink;

 private:
  std::vector<bool> is_flagged_;
  batch copies_;
};

/// A u8 for each row: 1 where only the value is missing, and 2 where the key is.
column missing_marks(column_view keys, column_view values);

/// For each row of the `side`th of two inputs, four counts: of rows with a value and without one,
/// for either input.
column presence_by_side(column_view values, std::size_t side);

}  // namespace kvtool::detail::ops
