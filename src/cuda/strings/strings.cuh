// Strings on the GPU: spans of one buffer, which are found, sorted and copied out.
#pragma once

#include "columns/string_codes.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

/// The words or lines of `text`, which is overwritten if its case is to be folded.
buffer<string_span> find_tokens(context& ctx, char* text, std::size_t size,
                                const token_options& options);

/// The rows of a string column. Spans count from its first offset.
buffer<string_span> spans_of(context& ctx, const u64* offsets, std::size_t rows);

/// A column of strings in device memory.
struct packed_strings {
  buffer<u64> offsets;
  /// `size` of them, and the padding of a `char_buffer`.
  buffer<char> chars;
  std::size_t size;
};

packed_strings pack_strings(context& ctx, char_buffer text, const buffer<string_span>& spans);

/// Strings in ascending order, with equal ones in a group.
class string_groups {
 public:
  string_groups(context& ctx, char_buffer text, const buffer<string_span>& spans);

  /// One span for each group.
  [[nodiscard]] const buffer<string_span>& distinct() const { return distinct_; }
  [[nodiscard]] buffer<count_type> counts() const;
  /// For each of the given spans, its group.
  [[nodiscard]] buffer<std::int64_t> codes() const;

 private:
  context& ctx_;
  /// The row at each position of the order.
  buffer<u32> rows_;
  /// How many groups start before each position, and then in all.
  buffer<u64> groups_before_;
  /// Each group's first position, and then the number of rows.
  buffer<u32> starts_;
  buffer<string_span> distinct_;
};

}  // namespace kvtool::detail::gpu
