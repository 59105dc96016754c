// Whole-array steps that CUB or a one-line kernel does well. They are compiled once, here.
#pragma once

#include "columns/elements.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// Replaces `size` numbers with the totals before each, which saturate above max_rows. Pass one
/// spare element to get the grand total.
void running_totals(context& ctx, u64* numbers, std::size_t size);

/// Writes the code of each key, zero-extended.
template <class Code>
void encode_keys(context& ctx, column_view keys, Code* codes);

/// Sorts codes, with `spare` as the second buffer. Returns whichever of the two holds the result.
template <class Code>
Code* sort_in_either(context& ctx, Code* codes, Code* spare, std::size_t rows);

template <class Code>
buffer<Code> sorted_codes(context& ctx, key_span<Code> keys);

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

/// A stable sort. Values are 4 or 8 bytes wide.
template <class Code>
sorted_pairs<Code> radix_sort_pairs(context& ctx, key_span<Code> keys, column_view values);

/// A column of at least 32 bits per element: itself, or a copy with the same values or codes.
class widened {
 public:
  static widened keys(context& ctx, column_view keys);
  static widened values(context& ctx, column_view values);

  [[nodiscard]] column_view view() const { return view_; }

 private:
  buffer<u32> copy_;
  column_view view_;
};

/// Writes the low bytes of each word, as elements of `type`.
void narrow_words(context& ctx, const u32* words, std::size_t rows, dtype type, std::byte* out);

/// The first row whose key is below the one before it. Waits for the stream.
template <class Code>
std::optional<u64> first_descent(context& ctx, key_span<Code> keys);

/// The key at `row` of a column on the device, as an error message names it.
std::string describe_row(context& ctx, column_view keys, std::size_t row);

}  // namespace kvtool::detail::gpu
