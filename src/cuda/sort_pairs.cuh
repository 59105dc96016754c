// Bringing rows of keys and values into key order, by the cheapest means that the keys allow.
#pragma once

#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {

/// Rows in key order: the caller's own if they already were, otherwise a copy. Rows that share a
/// key come in any order. Keys and values narrower than 32 bits may have been widened.
template <class Code>
class ordered_rows {
 public:
  /// With input_order::sorted the rows are taken as they are, and the caller checks the claim.
  ordered_rows(context& ctx, table_view rows, input_order order, bool may_partition = true);

  [[nodiscard]] key_span<Code> keys() const { return keys_; }
  [[nodiscard]] column_view values() const { return values_; }

 private:
  widened wide_keys_;
  sorted_pairs<Code> copy_;
  key_span<Code> keys_;
  column_view values_;
};

}  // namespace kvtool::detail::gpu
