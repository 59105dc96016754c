// One tile of the merge of two sorted lists, in shared memory: its distinct keys, and where their
// rows are on each side.
#pragma once

#include "columns/subtraction.hpp"
#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// A place on the merge path: the rows of each side that lie before it.
struct merge_cut {
  u64 a;
  u64 b;
};

/// Where a key's rows start among a tile's slots, on each side that has it.
struct merge_head {
  static constexpr u32 absent = 0xFFFF;

  [[nodiscard]] __device__ u32 a() const { return slots >> 16; }
  [[nodiscard]] __device__ u32 b() const { return slots & absent; }
  [[nodiscard]] __device__ u32 either() const { return smaller(a(), b()); }

  u32 slots;
};

/// What one thread found on its stretch of the path, with one bit per step.
struct merge_walk {
  /// Calls `visit(head)` for each step that starts a key in `kept`.
  template <class Visit>
  __device__ void for_each_head(u32 kept, Visit visit) const {
    for (; kept != 0; kept &= kept - 1) {
      const u32 step = kept & -kept;
      const u32 a =
          (took_a & step) != 0 ? first_a + __popc(took_a & (step - 1)) : merge_head::absent;
      const u32 b =
          (in_b & step) != 0 ? first_b + __popc(~took_a & (step - 1)) : merge_head::absent;
      visit(merge_head{a << 16 | b});
    }
  }

  [[nodiscard]] __device__ u32 kept_by(join_kind join) const {
    return starts & (join == join_kind::outer  ? ~0U
                     : join == join_kind::left ? took_a
                                               : took_a & in_b);
  }

  u32 first_a;
  u32 first_b;
  u32 starts = 0;
  u32 took_a = 0;
  u32 in_b = 0;
};

template <class Code>
struct merge_tile {
  struct findings {
    bool unsorted = false;
    bool repeats = false;
  };

  /// Returns what this thread saw of the order. Contains a barrier.
  __device__ findings load(key_span<Code> a_keys, key_span<Code> b_keys) const {
    const Code* a = a_keys.data + from.a + threadIdx.x;
    const Code* b = b_keys.data + from.b + threadIdx.x - a_size;
    Code codes[merge_items];
#pragma unroll
    for (u32 i = 0; i < merge_items; ++i) {
      const u32 slot = i * merge_threads + threadIdx.x;
      codes[i] = 0;
      if (slot < a_size) codes[i] = a[i * merge_threads];
      if (slot >= a_size && slot < size) codes[i] = b[i * merge_threads];
    }
    if (a_keys.codec.flip == b_keys.codec.flip && a_keys.codec.floating == b_keys.codec.floating) {
      a_keys.codec.encode_all(codes);
    } else {
#pragma unroll
      for (u32 i = 0; i < merge_items; ++i) {
        codes[i] = (i * merge_threads + threadIdx.x < a_size ? a_keys.codec : b_keys.codec)
                       .encode(codes[i]);
      }
    }
#pragma unroll
    for (u32 i = 0; i < merge_items; ++i) keys[i * merge_threads + threadIdx.x] = codes[i];

    findings seen;
    if (threadIdx.x == 0 && a_size != 0 && from.a != 0)
      seen.unsorted = a_keys[from.a - 1] > a_keys[from.a];
    if (threadIdx.x == warp_lanes && a_size != size && from.b != 0)
      seen.unsorted = b_keys[from.b - 1] > b_keys[from.b];
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < merge_items; ++i) {
      const u32 next = i * merge_threads + threadIdx.x + 1;
      const bool same_side = next < size && next != a_size;
      seen.unsorted |= same_side & (keys[next] < codes[i]);
      seen.repeats |= same_side & (keys[next] == codes[i]);
    }
    return seen;
  }

  /// Ties go to `a` first, so a key's first step comes from `a` whenever `a` has the key.
  [[nodiscard]] __device__ merge_walk walk() const {
    const u32 diagonal = threadIdx.x * merge_items;
    if (diagonal >= size) return {0, 0};
    u32 i = merge_path<u32>(keys, a_size, keys + a_size, size - a_size, diagonal);
    u32 j = a_size + diagonal - i;
    merge_walk found{i, j, diagonal == 0 ? 1U : 0U};
    Code previous = larger<Code>(i != 0 ? keys[i - 1] : 0, j != a_size ? keys[j - 1] : 0);
    // Keys past the end of a side are read but never used, and `keys` has slots to spare for them.
    Code a_key = keys[i];
    Code b_key = keys[j];
#pragma unroll
    for (u32 step = 0; step < merge_items; ++step) {
      const bool take_a = j >= size || (i < a_size && a_key <= b_key);
      const Code code = take_a ? a_key : b_key;
      if (code != previous) found.starts |= 1U << step;
      if (take_a) found.took_a |= 1U << step;
      if (j < size && b_key == code) found.in_b |= 1U << step;
      previous = code;
      const Code next = keys[take_a ? ++i : ++j];
      a_key = take_a ? next : a_key;
      b_key = take_a ? b_key : next;
    }
    found.starts &= (1U << smaller(size - diagonal, merge_items)) - 1;
    return found;
  }

  [[nodiscard]] __device__ row_range a_rows(merge_head head) const {
    return {from.a + head.a(), run_length(head.a(), a_size)};
  }
  [[nodiscard]] __device__ row_range b_rows(merge_head head) const {
    return {from.b + head.b() - a_size, run_length(head.b(), size)};
  }

  [[nodiscard]] __device__ u32 run_length(u32 first, u32 end) const {
    u32 last = first;
    while (last < end && keys[last] == keys[first]) ++last;
    return last - first;
  }

  /// a's keys, then b's.
  Code* keys;
  merge_cut from;
  u32 a_size;
  u32 size;
};

}  // namespace kvtool::detail::gpu
