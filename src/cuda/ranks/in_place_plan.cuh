// What the first plan leaves for a grouping that tries to move no row.
#pragma once

#include "cuda/ranks/bitmap.cuh"
#include "cuda/ranks/fixed_sums.cuh"

namespace kvtool::detail::gpu {

/// What a call that waits is told, so that it launches only the kernels that have work.
enum in_place_notice : u32 { undecided, not_tried, being_tried, done_in_place };

struct in_place_state {
  /// Without bits, the dictionary must have every key.
  presence_window window;
  /// The word of marks where the sampled range starts if it is small, and otherwise all ones.
  u32 small_start;
  /// Whether the try goes on, and in the end whether it has done the job.
  u32 is_open;
  /// The codes of the sorted sample, those of the dictionary, and all the distinct ones.
  u32 sampled;
  u32 frequent = 0;
  u32 keys = 0;
  used_bits used = {};
};

struct in_place_plan {
  static constexpr u32 probes = 32;

  /// The whole grid calls it with the same sample, which it is about to sort if it `is_uneven`. One
  /// block may then ask how many of `probes` sampled codes occur again. Each block clears its share
  /// of the window and marks the sampled keys there, so that the rows of frequent keys do not all
  /// try to.
  template <u32 Threads, class Code, class CountRepeats>
  __device__ void open(const Code* codes, u32 size, code_range<Code> range, bool is_uneven,
                       CountRepeats count_repeats, outcome_ref outcome) const {
    u64 differing = 0;
    for (u32 i = threadIdx.x; i < size; i += Threads) differing |= codes[i] - range.low;
    const u32 own_bits = bit_width((differing - 1) & ~differing);
    const u32 shared_bits = block_range<Threads>(code_range<u32>{own_bits, own_bits}).low;
    const presence_window window = presence_window::around(range, shared_bits, 4, bitmap.most_bits);
    if (blockIdx.x == 0) {
      // Without a window the dictionary must have all keys. The totals of a large range cost more
      // in atomics than a partition would, unless many rows have frequent keys.
      const auto first_bit = static_cast<u32>(window.bit_of(range.low));
      const auto last_bit = static_cast<u32>(window.bit_of(range.high));
      const u32 needed = window.bits == 0 ? probes : totals != nullptr ? probes / 4 : 0;
      const bool is_small = window.bits != 0 && last_bit - first_bit < small_range;
      const bool is_open =
          size != 0 && (needed == 0 || is_small || (is_uneven && count_repeats() >= needed));
      if (threadIdx.x == 0) {
        *state = {window, is_small ? first_bit / 32 : ~0U, is_open ? 1U : 0U, is_uneven ? size : 0};
        if (outcome.host != nullptr) outcome.host->in_place = is_open ? being_tried : not_tried;
      }
    }
    if (window.bits == 0) return;
    bitmap.chain.clear();
    const u32 quads = window.words() / 4;
    const u32 share = divide_up(quads, gridDim.x);
    const u32 first = blockIdx.x * share;
    for (u32 quad = first + threadIdx.x; quad < smaller(first + share, quads); quad += Threads)
      reinterpret_cast<uint4*>(bitmap.marks)[quad] = {0, 0, 0, 0};
    __syncthreads();
    for (u32 i = threadIdx.x; i < size; i += Threads) {
      const auto bit = static_cast<u32>(window.bit_of(codes[i]));
      if (bit / 128 - first < share) bitmap.mark(bit);
    }
  }

  /// Null if there is no try.
  in_place_state* state;
  presence_bitmap bitmap;
  /// The sorted sample, and its most frequent codes.
  u64* sample;
  std::byte* dictionary;
  /// Word by word, the keys' counts and sums.
  u64* totals;
  u64 most_totals;
};

}  // namespace kvtool::detail::gpu
