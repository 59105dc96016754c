// What the kernels of a grouping in place share, and how they read the rows.
#pragma once

#include "cuda/block/sorted_index.cuh"
#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 presence_blocks = resident_threads / presence_threads;
/// The keys of a dictionary. A difference has room for half as many.
inline constexpr u32 most_frequent = 1280;
inline constexpr u32 dictionary_cells = 2048;

template <class Code>
struct in_place_job : key_lists<Code>, in_place_plan {
  static constexpr std::size_t index_bytes =
      sorted_index<Code>::shared_bytes(most_frequent, dictionary_cells);

  /// It is a barrier, since another block may be closing the try.
  [[nodiscard]] __device__ bool is_open() const {
    return __syncthreads_or(state->is_open == 0) == 0;
  }
  __device__ void close_if(bool failed) const {
    if (__syncthreads_or(failed) != 0 && threadIdx.x == 0) state->is_open = 0;
  }

  [[nodiscard]] __device__ fixed_scale scale() const {
    const used_bits of_type{8 * values.width, ~0U};
    return {!has_values             ? used_bits{}
            : is_float(values.type) ? state->used
                                    : of_type,
            this->rows[0].most + this->rows[1].most};
  }
  /// A key's words: those of the first list's sum, those of the second's, and its count.
  [[nodiscard]] __device__ u32 words(const fixed_scale& cut) const {
    return cut.words * (subtracts ? 2 : 1) + (counts_rows ? 1 : 0);
  }

  [[nodiscard]] __device__ u32 frequent_room() const { return most_frequent / (subtracts ? 2 : 1); }
  [[nodiscard]] __device__ sorted_index<Code> index() const {
    return {dynamic_shared(), reinterpret_cast<const Code*>(dictionary), state->frequent,
            dictionary_cells};
  }

  /// The grid calls `use(list, row, look(code), stored value)` for each row, with several looks in
  /// flight at once. It reads no keys if `Keys` is false, and no values if `Word` is a bool. With
  /// both, a block takes consecutive rows, so that a run of one key meets few others' atomics.
  template <bool Keys, class Word = bool, class Look, class Use>
  __device__ void for_rows(Look look, Use use) const {
    constexpr bool reads_values = !std::is_same_v<Word, bool>;
    constexpr bool in_shares = Keys && reads_values;
    constexpr u32 step = presence_threads * batch_items;
#pragma unroll 1
    for (u32 list = 0; list < 2; ++list) {
      const u64 size = this->rows[list]();
      const u64 share =
          in_shares ? divide_up(size / presence_threads + 1, gridDim.x) * presence_threads : step;
      const u64 end = in_shares ? smaller(size, (blockIdx.x + 1) * share) : size;
      for (u64 first = blockIdx.x * share + threadIdx.x; first < end;
           first += in_shares ? step : u64{gridDim.x} * step) {
        const auto last = static_cast<u32>(smaller<u64>(end - 1 - first, step));
        const auto read = [&](const auto* column, auto& items) {
#pragma unroll
          for (u32 i = 0; i < batch_items; ++i)
            items[i] = load_once(column + first + smaller(i * presence_threads, last));
        };
        Code codes[batch_items] = {};
        Word stored[batch_items] = {};
        decltype(look(0)) seen[batch_items];
        if constexpr (Keys) read(this->keys[list], codes);
        if constexpr (reads_values) {
          if (has_values) read(reinterpret_cast<const Word*>(this->payloads[list]), stored);
        }
        if constexpr (Keys) this->codec.encode_all(codes);
#pragma unroll
        for (u32 i = 0; i < batch_items; ++i) seen[i] = look(codes[i]);
#pragma unroll
        for (u32 i = 0; i < batch_items; ++i) {
          if (i * presence_threads <= last)
            use(list, first + i * presence_threads, seen[i], stored[i]);
        }
      }
    }
  }

  /// Only its type counts.
  value_reader values;
  bool has_values;
  bool subtracts;
  bool counts_rows;
};

}  // namespace kvtool::detail::gpu
