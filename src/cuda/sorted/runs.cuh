// The runs of equal keys in sorted input, found in one read that also checks the order.
#pragma once

#include <optional>

#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

struct runs_found {
  std::size_t rows = 0;
  /// The first row whose key is below the one before it. If there is one, `rows` means nothing.
  std::optional<u64> descent;
};

enum class run_number : u8 {
  length,
  /// The run's first row. One more number follows the last run: the size of the input.
  start
};

/// Writes each run's key and number. Waits for the stream.
template <class Bits>
runs_found find_runs(context& ctx, key_span<Bits> keys, count_rows<code_t<Bits>> out,
                     run_number number = run_number::length);

}  // namespace kvtool::detail::gpu
