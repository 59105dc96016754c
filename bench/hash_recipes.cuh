// What a user of hash tables would write: open addressing with linear probing, in slots that keep a
// key beside its total. Like kvtool, each recipe is told only the number of rows.
#pragma once

#include "recipes.cuh"

namespace kvtool::bench {

struct hash_options {
  /// Whether the table starts small, and the call starts again with a larger one if it fills up.
  /// Otherwise it has room for a key in each row.
  bool grows;
  /// Whether the distinct keys are sorted afterwards, as kvtool's are.
  bool sorts;
};

// These return the number of distinct keys.

std::size_t hash_counts(const array<i64>& keys, const keyed_rows<i64, i64>& out, hash_options how);
/// `out.values` receives each row's number among the keys.
std::size_t hash_numbers(const array<i64>& keys, const keyed_rows<i64, i64>& out, hash_options how);
/// The rows of `added` less those of `subtracted`, with atomics in the values' own type.
template <class Value>
std::size_t hash_sums(side_view<Value> added, side_view<Value> subtracted, i64* keys, Value* sums,
                      hash_options how);

/// Builds a table of rows with distinct keys, and writes each query's value or zero.
void hash_look_up(const keyed_rows<i64, i64>& rows, const array<i64>& queries,
                  const array<i64>& out);

}  // namespace kvtool::bench
