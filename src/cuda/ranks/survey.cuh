// The first steps of a grouping in place, which find the keys, their ranks and the values' scale.
#pragma once

#include "cuda/ranks/in_place_job.cuh"

namespace kvtool::detail::gpu {

/// Beyond this, atomics on the totals miss the cache and cost more than a partition.
inline constexpr u32 most_totalled_keys = 1U << 23;

/// Returns how many codes have so many copies in the sample, and lists them if there is room. It is
/// a barrier.
template <class Code>
__device__ u32 list_frequent(const in_place_job<Code>& job, u32 copies, Code* out) {
  constexpr u32 items = most_first_samples / presence_threads;
  const u32 size = job.state->sampled;
  u32 chosen = 0;
#pragma unroll
  for (u32 i = 0; i < items; ++i) {
    const u32 at = threadIdx.x * items + i;
    if (at + copies <= size && job.sample[at + copies - 1] == job.sample[at] &&
        (at == 0 || job.sample[at - 1] != job.sample[at]))
      chosen |= 1U << i;
  }
  __syncthreads();
  prefix<u32> places = block_prefix_sum<presence_threads, u32>(__popc(chosen));
  for (; chosen != 0 && places.total <= job.frequent_room(); chosen &= chosen - 1) {
    out[places.before++] =
        static_cast<Code>(job.sample[threadIdx.x * items + __ffs(static_cast<int>(chosen)) - 1]);
  }
  return places.total;
}

/// Whether some sampled codes occur only once, so that others are surely missing. It is a
/// barrier.
__device__ inline bool has_singles(const u64* sample, u32 size) {
  bool single = false;
  for (u32 at = threadIdx.x; at < size; at += presence_threads) {
    single |= (at == 0 || sample[at - 1] != sample[at]) &&
              (at + 1 == size || sample[at + 1] != sample[at]);
  }
  return __syncthreads_or(single) != 0;
}

/// A look first saves most atomics, and one that sees a stale word only costs another. Those on one
/// line wait for each other, so a block marks a small sampled range in shared memory.
template <class Code>
__device__ void mark_keys(const in_place_job<Code>& job, presence_window window) {
  constexpr u32 own_mark_words = small_range / 32;
  __shared__ u32 own[own_mark_words];
  const u32 first_word = job.state->small_start;
  const u32 own_words =
      first_word != ~0U ? smaller(own_mark_words, window.words() - first_word) : 0;
  for (u32 i = threadIdx.x; i < own_words; i += presence_threads) own[i] = 0;
  __syncthreads();
  bool outside = false;
  job.template for_rows<true>(
      [&](Code code) {
        const Code bit = window.bit_of(code);
        const u32 word = static_cast<u32>(bit) / 32;
        outside |= bit >= window.bits;
        if (outside) return uint2{0, ~0U};
        const u32 place = word - first_word;
        return uint2{static_cast<u32>(bit),
                     place < own_words ? own[place] : job.bitmap.marks[word]};
      },
      [&](u32, u64, uint2 seen, bool) {
        if ((seen.y >> seen.x % 32 & 1U) != 0) return;
        if (seen.x / 32 - first_word >= own_words) return job.bitmap.mark(seen.x);
        atomicOr(own + (seen.x / 32 - first_word), 1U << seen.x % 32);
      });
  job.close_if(outside);
  for (u32 i = threadIdx.x; i < own_words; i += presence_threads) {
    if (own[i] != 0) atomicOr(job.bitmap.marks + first_word + i, own[i]);
  }
}

/// Marks the keys, and finds the bits that floats use. The last block lists the dictionary first.
template <class Code>
__global__ __launch_bounds__(presence_threads, presence_blocks) void survey_rows_kernel(
    const __grid_constant__ in_place_job<Code> job) {
  follow_previous_kernel();
  const presence_window window = job.state->window;
  if (!job.is_open()) return;
  if (blockIdx.x + 1 == gridDim.x && (window.bits == 0 || job.totals != nullptr)) {
    u32 found = ~0U;
    // Atomics on one total take turns, so the most frequent key that is left out sets the pace.
    for (u32 copies = 1; found > job.frequent_room(); ++copies)
      found = list_frequent(job, copies, reinterpret_cast<Code*>(job.dictionary));
    if (threadIdx.x == 0) job.state->frequent = found;
    job.close_if(window.bits == 0 && has_singles(job.sample, job.state->sampled));
  }
  if (window.bits != 0) mark_keys(job, window);
  if (!job.has_values || !is_float(job.values.type)) return;
  used_bits used{};
  with_width(job.values.width, [&]<class Word>(Word) {
    job.template for_rows<false, Word>([](Code) { return 0; },
                                       [&](u32, u64, int, Word stored) { used.add(stored); });
  });
  const code_range<u32> all = block_range<presence_threads, u32>({~used.not_first, used.end});
  if (threadIdx.x != 0) return;
  atomicMax(&job.state->used.end, all.high);
  atomicMax(&job.state->used.not_first, ~all.low);
}

/// Ranks the marks, and clears the totals.
template <class Code>
__global__ __launch_bounds__(presence_threads) void rank_keys_kernel(
    const __grid_constant__ in_place_job<Code> job) {
  follow_previous_kernel();
  if (!job.is_open()) return;
  const presence_window window = job.state->window;
  const u32 keys = window.bits != 0 ? job.bitmap.count(window, false) : job.state->frequent;
  const fixed_scale cut = job.scale();
  const u64 words = u64{keys} * job.words(cut);
  if (keys == 0 || !cut.is_exact(is_float(job.values.type)) || words > job.most_totals ||
      (words != 0 && keys > most_totalled_keys))
    return job.close_if(true);
  if (grid_thread() == 0) job.state->keys = keys;
  for (u64 word = grid_thread(); word < words; word += u64{gridDim.x} * presence_threads)
    job.totals[word] = 0;
}

}  // namespace kvtool::detail::gpu
