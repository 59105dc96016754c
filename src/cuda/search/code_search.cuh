// A table, its queries, and where their answers go.
#pragma once

#include "cuda/block/items.cuh"
#include "cuda/block/sorted_index.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 table_stretches = 64;

/// What a search that took the table to be sorted tells the host.
struct table_disorder {
  enum verdict : u32 { pending, rises, falls };

  /// Of the first key of each stretch. If they fall, these are their codes.
  u32 of_sample;
  u64 sample[table_stretches];
  /// Set if other keys fall.
  u32 is_found;
};

template <class Code>
struct code_search {
  static constexpr u32 stretches = table_stretches;

  [[nodiscard]] __device__ key_span<Code> table() const { return {keys, size(), codec}; }
  /// Whether the first key of each equal stretch of the table is in order, as far as that is in
  /// doubt. `firsts` may take their codes. It is a barrier, and the table has rows.
  [[nodiscard]] __device__ bool may_be_sorted(Code* firsts) const {
    bool falls = false;
    Code code = 0;
    if (threadIdx.x < stretches) {
      code = table()[stretch_start(threadIdx.x)];
      falls = disorder != nullptr && table()[stretch_start(threadIdx.x + 1)] < code;
      if (firsts != nullptr) firsts[threadIdx.x] = code;
    }
    falls = __syncthreads_or(falls) != 0;
    if (blockIdx.x != 0 || disorder == nullptr) return !falls;
    if (falls) {
      if (threadIdx.x < stretches) disorder->sample[threadIdx.x] = code;
      __threadfence_system();
      __syncthreads();
    }
    if (threadIdx.x == 0)
      disorder->of_sample = falls ? table_disorder::falls : table_disorder::rises;
    return !falls;
  }
  /// Waits for what the search's first kernel says of that, and not for its end.
  [[nodiscard]] bool sample_falls(context& ctx) const {
    return disorder != nullptr && ctx.wait_for(disorder->of_sample) == table_disorder::falls;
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
  /// The grid answers every query, a few at a time. `find(code)` gives a place or `no_bin`, and
  /// `value_at(place)` its value.
  template <class Find, class ValueAt>
  __device__ void answer_all(Find find, ValueAt value_at) const {
    const u64 rows = query_rows();
    const u64 stride = u64{gridDim.x} * blockDim.x;
    for (u64 first = grid_thread(); first < rows; first += stride * batch_items) {
      Code codes[batch_items];
      u32 places[batch_items];
      u64 answers[batch_items];
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i)
        codes[i] = load_once(queries + smaller(first + i * stride, rows - 1));
      codec.encode_all(codes);
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i)
        places[i] = first + i * stride < rows ? find(codes[i]) : no_bin;
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i)
        answers[i] = places[i] != no_bin && out != nullptr ? value_at(places[i]) : 0;
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i) {
        if (first + i * stride < rows) answer(first + i * stride, places[i] != no_bin, answers[i]);
      }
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
  /// Null if the keys are known to rise.
  table_disorder* disorder = nullptr;
};

}  // namespace kvtool::detail::gpu
