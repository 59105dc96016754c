// A table, its queries, and where their answers go.
#pragma once

#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct code_search {
  static constexpr u32 stretches = 64;

  [[nodiscard]] __device__ key_span<Code> table() const { return {keys, size(), codec}; }
  /// Whether the first key of each equal stretch of the table is in order, as far as that is in
  /// doubt. `firsts` may take their codes. It is a barrier, and the table has rows.
  [[nodiscard]] __device__ bool may_be_sorted(Code* firsts) const {
    bool falls = false;
    if (threadIdx.x < stretches) {
      const Code code = table()[stretch_start(threadIdx.x)];
      falls = disorder != nullptr && table()[stretch_start(threadIdx.x + 1)] < code;
      if (firsts != nullptr) firsts[threadIdx.x] = code;
    }
    if (__syncthreads_or(falls) == 0) return true;
    if (grid_thread() == 0) *disorder = 1;
    return false;
  }
  /// It does not wait. A shuffled table shows within a launch or two, which saves the rest.
  [[nodiscard]] bool has_shown_disorder() const {
    return disorder != nullptr && *static_cast<volatile u32*>(disorder) != 0;
  }
  [[nodiscard]] __device__ u64 stretch_start(u32 index) const {
    return smaller(index * divide_up(size(), stretches), size() - 1);
  }
  [[nodiscard]] __device__ u64 payload(u64 row) const {
    if (origins.wanted()) row = origins[row];
    return values != nullptr ? load_bits(values, width, row) : row;
  }
  __device__ void answer(u64 row, bool is_found, u64 value) const {
    if (found != nullptr) found[row] = is_found ? 1 : 0;
    if (out == nullptr) return;
    if (width == sizeof(u64)) {
      store_once(reinterpret_cast<u64*>(out) + row, is_found ? value : fill);
    } else {
      store_bits(out, width, row, is_found ? value : fill);
    }
  }

  const Code* keys;
  key_codec<Code> codec;
  row_count size;
  /// If the keys were moved, the row that each came from.
  index_column origins;
  const std::byte* values;
  u32 width;
  const Code* queries;
  row_count query_rows;
  std::byte* out;
  u8* found;
  u64 fill;
  /// For the host: set if the keys do not rise. Null if they are known to.
  u32* disorder = nullptr;
};

}  // namespace kvtool::detail::gpu
