// The counts and sums of a grouping in place, which atomics add at each key's rank.
#pragma once

#include "cuda/fold/any_fold.cuh"
#include "cuda/ranks/in_place_job.cuh"

namespace kvtool::detail::gpu {

/// Three blocks share a multiprocessor. The smallest GPU has room for a dictionary with its totals.
inline constexpr std::size_t tally_bytes = std::size_t{62} << 10;
inline constexpr u32 tally_blocks = presence_blocks * 3 / 4;

/// Adds to a word in shared memory, where only 32-bit atomics are native. Its halves lie `stride`
/// apart.
__device__ inline void add_to_halves(u32* low, u32 stride, u64 amount) {
  const auto bits = static_cast<u32>(amount);
  const u32 high = static_cast<u32>(amount >> 32) + (atomicAdd(low, bits) + bits < bits ? 1 : 0);
  if (high != 0) atomicAdd(low + stride, high);
}

/// A block keeps totals in shared memory for every key if it can, and else for the dictionary's.
template <class Code, class Word>
__global__ __launch_bounds__(presence_threads, tally_blocks) void tally_rows_kernel(
    const __grid_constant__ in_place_job<Code> job) {
  follow_previous_kernel();
  if (!job.is_open()) return;
  constexpr u32 in_slot = 1U << 31;
  const presence_window window = job.state->window;
  const fixed_scale cut = job.scale();
  const u32 keys = job.state->keys;
  const u32 words = job.words(cut);
  const bool by_rank = window.bits != 0 && u64{keys} * words * sizeof(u64) <= tally_bytes;
  const u32 slots = by_rank ? keys : job.state->frequent;
  auto* own = reinterpret_cast<u32*>(dynamic_shared() + (by_rank ? 0 : job.index_bytes));
  for (u32 i = threadIdx.x; i < 2 * slots * words; i += presence_threads) own[i] = 0;
  __syncthreads();

  const bool reals = job.has_values && is_float(job.values.type);
  const bool is_signed = is_signed_integer(job.values.type);
  bool missed = false;
  const auto rank_of = [&](Code code) {
    return job.bitmap.rank_of(static_cast<u32>(window.bit_of(code)));
  };
  const auto take = [&](u32 list, u64, u32 place, Word stored) {
    missed |= place == no_bin;
    if (place == no_bin) return;
    const auto add = [&](u32 word, u64 amount) {
      if (place < in_slot) return (void)atomic_add(job.totals + word * keys + place, amount);
      add_to_halves(own + 2 * word * slots + (place - in_slot), slots, amount);
    };
    if (job.counts_rows) add(words - 1, 1);
    const auto add_digit = [&](u32 word, u64 digit) { add(list * cut.words + word, digit); };
    using real = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
    if (reals) return cut.cut_real(bit_cast<real>(stored), add_digit);
    cut.cut_integer(is_signed ? wide_int{static_cast<std::make_signed_t<Word>>(stored)} : stored,
                    add_digit);
  };
  if (by_rank || slots == 0) {
    job.template for_rows<true, Word>(
        [&](Code code) { return rank_of(code) + (by_rank ? in_slot : 0); }, take);
  } else {
    job.template for_rows<true, Word>(
        [&, index = job.index()](Code code) {
          const u32 slot = index.find(code);
          return slot != no_bin ? slot + in_slot : window.bits != 0 ? rank_of(code) : no_bin;
        },
        take);
  }
  job.close_if(missed);
  for (u32 slot = threadIdx.x; slot < slots; slot += presence_threads) {
    const u32 rank = by_rank || window.bits == 0 ? slot : rank_of(load<Code>(job.dictionary, slot));
    for (u32 word = 0; word < words; ++word) {
      const u64 sum = u64{own[(2 * word + 1) * slots + slot]} << 32 | own[2 * word * slots + slot];
      if (sum != 0) atomic_add(job.totals + word * keys + rank, sum);
    }
  }
}

/// Returns false if the result does not fit. The key's words lie `stride` apart.
__device__ inline bool emit_fixed(const any_fold& fold, const fixed_scale& cut, u32 key,
                                  const u64* sums, u64 stride, u64 rows) {
  const wide_int total = cut.total_of(sums, stride);
  if (fold.integers.out != nullptr) return fold.integers.emit(key, total, rows);
  if (const fold_floats& reals = fold.floats; reals.out != nullptr) {
    reals.emit_exact(key, cut.real_of(total, !reals.averages && reals.type != dtype::f64), rows);
    return true;
  }
  const wide_int taken = cut.total_of(sums + cut.words * stride, stride);
  if (!is_float(fold.sides.result)) return fold.sides.put(key, total - taken, true, true);
  return fold.sides.put(key, cut.real_of(total) - cut.real_of(taken), true, true);
}

}  // namespace kvtool::detail::gpu
