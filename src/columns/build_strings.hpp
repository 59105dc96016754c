// Making a column of strings on several threads.
#pragma once

#include <numeric>
#include <vector>

#include "base/parallel.hpp"
#include "columns/string_layout.hpp"

namespace kvtool::detail {

/// Row i has `size_at(i)` bytes, which `write(i, out)` stores, returning their end.
template <class SizeAt, class Write>
column build_strings(std::size_t rows, SizeAt size_at, Write write) {
  constexpr std::size_t piece_rows = std::size_t{1} << 13;
  const std::size_t pieces = divide_up(rows, piece_rows);
  const auto end_of = [rows](std::size_t piece) {
    return std::min(rows, (piece + 1) * piece_rows);
  };
  std::vector<std::size_t> starts(pieces + 1);
  parallel_for(pieces, [&](std::size_t piece) {
    std::size_t bytes = 0;
    for (std::size_t row = piece * piece_rows; row < end_of(piece); ++row) bytes += size_at(row);
    starts[piece + 1] = bytes;
  });
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  string_layout layout(rows, starts.back());
  parallel_for(pieces, [&, chars = layout.chars(), offsets = layout.offsets()](std::size_t piece) {
    char* out = chars + starts[piece];
    for (std::size_t row = piece * piece_rows, end = end_of(piece); row < end; ++row) {
      offsets[row] = out - chars;
      out = write(row, out);
    }
  });
  return std::move(layout).finish();
}

/// Copies of `string_at(0)` to `string_at(rows - 1)`, which may lie anywhere in memory.
template <class StringAt>
column collect_strings(std::size_t rows, StringAt string_at) {
  constexpr std::size_t rows_ahead = 32;
  return build_strings(
      rows, [&](std::size_t row) { return string_at(row).size(); },
      [&](std::size_t row, char* out) {
        const std::string_view later = string_at(std::min(row + rows_ahead, rows - 1));
        __builtin_prefetch(later.data());
        __builtin_prefetch(later.data() + later.size());
        const std::string_view string = string_at(row);
        return std::copy(string.begin(), string.end(), out);
      });
}

}  // namespace kvtool::detail
