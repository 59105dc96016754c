// What a backend does for the host calls. Arguments are in host memory and already checked: tables
// have one value per key, and the two sides of a call have one key type. Booleans come as u8, and
// 16-bit floats as f32.
#pragma once

#include <kvtool/host.hpp>

#include "columns/byte_source.hpp"

namespace kvtool::detail {

/// The operations on numbers, which the Thrust pipeline has too.
class engine {
 public:
  virtual ~engine() = default;

  virtual column_table histogram(column_view keys, input_order order) = 0;
  virtual column dense_histogram(column_view keys, const dense_options& options) = 0;
  virtual column expand(column_view values, column_view counts) = 0;
  /// `fill` has one element.
  virtual column expand_by_key(table_view source, column_view rows, column_view fill) = 0;
  /// `op` is sum, min, max or mean.
  virtual column_table reduce(table_view rows, reduce_op op, input_order order) = 0;
  /// The values are both integers or both floats.
  virtual column_table diff(table_view a, table_view b, const diff_options& options) = 0;
};

class tuned_engine : public engine {
 public:
  // These three take numbers. Their default bodies are composed of the calls above.

  /// The distinct keys, and for each row the i64 number of its key among them.
  virtual column_table inverse_index(column_view keys);
  /// The distinct keys, and the i64 first row of each.
  virtual column_table first_occurrence(column_view keys);
  /// The `wanted` most frequent keys and their counts, by falling count and then by key.
  virtual column_table top(column_view keys, std::size_t wanted, input_order order);

  /// Words that were all punctuation stay in, as empty strings, here and in `count_tokens`.
  virtual column tokenize(std::string_view text, const token_options& options) = 0;
  virtual column_table count_tokens(std::string_view text, const token_options& options) = 0;
  virtual column_table count_strings(column_view strings) = 0;
  /// The distinct strings, and for each row the i64 number of its string among them.
  virtual column_table encode_strings(column_view strings) = 0;
  /// Each distinct key with the unrounded sum of its values: a wide_int or a float_sum, stored in a
  /// column of i64 words.
  virtual column_table exact_sums(table_view rows) = 0;

  /// Gets a batch's histogram, and the number of its rows.
  using batch_consumer = std::function<void(column_table, std::size_t)>;
  /// Counts keys in batches of at most `batch_rows`, reading each straight to where it is counted.
  virtual void count_stored(const stored_column& keys, std::size_t batch_rows,
                            const batch_consumer& consume) = 0;
};

}  // namespace kvtool::detail
