// Whole-array steps that CUB or a one-line kernel does well. They are compiled once, here.
#pragma once

#include "columns/elements.hpp"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

/// Replaces `size` numbers with the totals before each, which saturate above max_rows. Pass one
/// spare element to get the grand total.
void running_totals(context& ctx, u64* numbers, std::size_t size);

/// A column of at least 32 bits per element: itself, or a copy with the same values.
class widened {
 public:
  widened(context& ctx, column_view values);

  [[nodiscard]] column_view view() const { return view_; }

 private:
  buffer<u32> copy_;
  column_view view_;
};

/// The first row whose key, of 4 or 8 bytes, is below the one before it. Waits for the stream.
std::optional<u64> first_descent(context& ctx, column_view keys);

/// Counts or row numbers, in the width of `to`.
void copy_indexes(context& ctx, column_view from, index_column to);

}  // namespace kvtool::detail::gpu
