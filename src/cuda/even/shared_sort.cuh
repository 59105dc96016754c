// A merge sort of keys in shared memory. Unlike CUB's block sort it leaves threads beyond the keys
// idle, so a half-full leaf costs half as much.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// Batcher's odd-even merge network, unrolled at compile time.
template <u32 Block = 1, u32 Gap = 1, class Code, u32 Items>
__device__ void sort_registers(Code (&codes)[Items]) {
#pragma unroll
  for (u32 low = Gap % Block; low + Gap < Items; ++low) {
    const bool pairs_up = (low - Gap % Block) % (2 * Gap) < Gap;
    if (!pairs_up || low / (2 * Block) != (low + Gap) / (2 * Block)) continue;
    const Code a = codes[low];
    const Code b = codes[low + Gap];
    codes[low] = b < a ? b : a;
    codes[low + Gap] = b < a ? a : b;
  }
  if constexpr (Gap > 1) {
    sort_registers<Block, Gap / 2>(codes);
  } else if constexpr (2 * Block < Items) {
    sort_registers<2 * Block, 2 * Block>(codes);
  }
}

/// Sorts the `size` codes at the start of dynamic shared memory, at most Items per thread. The
/// Items elements after them are clobbered. Needs a barrier before, and ends with one.
template <class Code, u32 Items>
__device__ __noinline__ void sort_shared(u32 size) {
  static_assert(Items % 2 == 1, "threads storing side by side must use different banks");
  auto* keys = reinterpret_cast<Code*>(dynamic_shared());
  const u32 first = threadIdx.x * Items;
  const u32 padded = divide_up(size, Items) * Items;
  const bool active = first < size;
  Code mine[Items];
  if (active) {
#pragma unroll
    for (u32 i = 0; i < Items; ++i) mine[i] = first + i < size ? keys[first + i] : ~Code{0};
    sort_registers(mine);
  }
  for (u32 run_threads = 1;; run_threads *= 2) {
    if (active) {
#pragma unroll
      for (u32 i = 0; i < Items; ++i) keys[first + i] = mine[i];
    }
    __syncthreads();
    const u32 run = run_threads * Items;
    if (run >= size) return;
    const u32 start = (threadIdx.x & ~(2 * run_threads - 1)) * Items;
    const u32 middle = start + run;
    if (active && middle < padded) {
      const u32 end = smaller(middle + run, padded);
      u32 i =
          start + merge_path<u32>(keys + start, run, keys + middle, end - middle, first - start);
      u32 j = middle + first - i;
      // An exhausted run reads as the largest code. Should that tie with a real key, taking either
      // gives the same output.
      Code a = i < middle ? keys[i] : ~Code{0};
      Code b = j < end ? keys[j] : ~Code{0};
#pragma unroll
      for (Code& out : mine) {
        const bool take_a = a <= b;
        out = take_a ? a : b;
        const u32 next = take_a ? ++i : ++j;
        const Code loaded = next < (take_a ? middle : end) ? keys[next] : ~Code{0};
        a = take_a ? loaded : a;
        b = take_a ? b : loaded;
      }
    }
    __syncthreads();
  }
}

}  // namespace kvtool::detail::gpu
