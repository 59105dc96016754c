// A partial result: ascending, distinct keys, and then columns that each have the same number of
// elements for every key. A fold_rule says what those mean.
#pragma once

#include <functional>

#include "columns/batch.hpp"

namespace kvtool::detail::stream {

/// The places of its columns. Each picked value has two: itself, and its position in the input.
inline constexpr std::size_t key_column = 0;
inline constexpr std::size_t state_column = 1;
inline constexpr std::size_t gap_column = 2;
inline constexpr std::size_t first_pick_column = 3;

/// What a key's rows had in one column of values: twice the number that were missing, plus 1 if any
/// was not. A partial result in which none was missing need not hold these words at all.
struct gap_count {
  [[nodiscard]] bool has_value() const { return (word & 1) != 0; }
  [[nodiscard]] count_type missing() const { return word >> 1; }
  void add(bool is_missing) { word = is_missing ? word + 2 : word | 1; }
  void add(gap_count other) { word = (word + 2 * other.missing()) | (other.word & 1); }

  count_type word;
};
inline constexpr gap_count no_gaps{1};

/// One without gaps or picked values.
inline batch partial_of(column_table rows) {
  return batch_of(std::move(rows.keys), std::move(rows.values), column(dtype::i64, 0));
}

inline std::size_t keys_in(const batch_view& rows) { return rows.front().size(); }
inline std::size_t keys_in(const batch& rows) { return rows.front().size(); }

/// What belongs to keys [first, first + size).
batch_view some_keys(batch_view rows, std::size_t first, std::size_t size);
/// The first keys that take about `bytes`, and at least one if there are any.
batch_view leading_keys(const batch_view& rows, std::size_t bytes);

/// Gives the next rows, which last until it is called again. At the end it gives columns without
/// rows, however often it is called.
using row_source = std::function<batch_view()>;

/// Takes rows from a source in steps of any size.
class cursor {
 public:
  explicit cursor(row_source source) : source_(std::move(source)) {}

  /// What is left of one batch. No rows at the end.
  batch_view rest() { return rest_.empty() || keys_in(rest_) == 0 ? rest_ = source_() : rest_; }
  void skip(std::size_t keys) { rest_ = some_keys(rest_, keys, keys_in(rest_) - keys); }

 private:
  row_source source_;
  batch_view rest_;
};

batch copy_of(const batch_view& rows);
/// Plain batches end to end. Each column is freed as soon as it has been copied.
batch concatenated(std::vector<batch> parts);
/// One or more partial results, end to end.
batch joined(std::vector<batch_view> parts);
void append(batch& to, const batch_view& rows);

}  // namespace kvtool::detail::stream
