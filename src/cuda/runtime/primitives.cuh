// Whole-array steps that CUB or a one-line kernel does well. They are compiled once, here.
#pragma once

#include "columns/elements.hpp"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

/// Replaces `size` numbers with the totals before each, which saturate above max_rows. Pass one
/// spare element to get the grand total.
void running_totals(context& ctx, u64* numbers, std::size_t size);

/// Sorts codes, with `spare` as the second buffer. Returns whichever of the two holds the result.
template <class Code>
Code* sort_in_either(context& ctx, Code* codes, Code* spare, std::size_t rows);

/// Keys in ascending order as codes, and their values in the same order.
template <class Code>
struct sorted_pairs {
  [[nodiscard]] key_span<Code> keys() const { return {codes.data(), codes.size()}; }
  [[nodiscard]] column_view values() const {
    return {value_type, value_bytes.data(), codes.size()};
  }

  buffer<Code> codes;
  buffer<std::byte> value_bytes;
  dtype value_type = dtype::u64;
};

/// A stable sort by the low `bits` bits. Values are 4 or 8 bytes wide.
sorted_pairs<u64> radix_sort_pairs(context& ctx, const u64* codes, column_view values,
                                   int bits = 64);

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
