// Bringing rows of keys and values into key order, by the cheapest means that the keys allow.
#pragma once

#include <optional>

#include "cuda/plan/planner.hpp"
#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {

/// Keys of at least 32 bits, with a sample if they may be out of order and are worth one.
struct probed_keys {
  probed_keys(context& ctx, column_view keys, input_order claim);

  widened wide;
  input_order order;
  std::optional<key_sample> sample;
};

/// Rows in key order: the caller's own if they already were, otherwise a copy. Rows that share a
/// key come in any order. Keys and values narrower than 32 bits may have been widened.
template <class Code>
class ordered_rows {
 public:
  /// With input_order::sorted the rows are taken as they are, and the caller checks the claim.
  ordered_rows(context& ctx, probed_keys keys, column_view values, bool may_partition = true);

  [[nodiscard]] key_span<Code> keys() const { return keys_; }
  [[nodiscard]] column_view values() const { return values_; }

 private:
  widened wide_keys_;
  sorted_pairs<Code> copy_;
  key_span<Code> keys_;
  column_view values_;
};

}  // namespace kvtool::detail::gpu
