// Sorts rows whose keys are spread evenly, by leaves of equal width.
#pragma once

#include <optional>

#include "cuda/plan/planner.hpp"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {

struct sorted_rows {
  /// The keys are unsigned codes.
  [[nodiscard]] table_view view() const {
    return {{code_type, codes.data(), rows}, {value_type, values.data(), rows}};
  }

  buffer<std::byte> codes;
  buffer<std::byte> values;
  dtype code_type;
  dtype value_type;
  std::size_t rows;
};

/// Rows that share a key come in any order. Gives up on uneven or dense keys, and on narrow values.
std::optional<sorted_rows> sort_even_pairs(context& ctx, table_view rows, const key_sample& sample);

}  // namespace kvtool::detail::gpu
