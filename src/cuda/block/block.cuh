// Small device-side parts that several kernels share.
#pragma once

#include <kvtool/detail/rules/bisect.hpp>

#include <cub/block/block_scan.cuh>
#include <cuda/atomic>

#include "columns/elements.hpp"
#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 warp_lanes = 32;
inline constexpr u32 all_lanes = 0xFFFFFFFFU;

/// Threads per multiprocessor of the architecture being compiled, for launch bounds.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ / 100 == 9 || \
    __CUDA_ARCH__ / 100 == 10
inline constexpr u32 resident_threads = 2048;
#elif __CUDA_ARCH__ == 750
inline constexpr u32 resident_threads = 1024;
#else
inline constexpr u32 resident_threads = 1536;
#endif

/// Every kernel calls it, most as their first statement. It waits for the kernel before to end, and
/// only then lets the next one be set up, which hides most of the gap between launches. So until a
/// kernel calls it, all but the one before have ended, and it may use only what those have left.
///
/// No ordinary load can be moved above the wait. A load of data that is said to be constant can, so
/// no kernel may use `__ldg` or a `__restrict__` pointer.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline u32 lane() { return threadIdx.x % warp_lanes; }
__device__ inline u32 warp() { return threadIdx.x / warp_lanes; }
__device__ inline u32 lanes_below() { return (1U << lane()) - 1; }
__device__ inline u64 grid_thread() { return u64{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__host__ __device__ constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
__host__ __device__ constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

__device__ inline u64 atomic_add(u64* counter, u64 amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(counter), amount);
}

__device__ inline u64 atomic_max(u64* target, u64 value) {
  return atomicMax(reinterpret_cast<unsigned long long*>(target), value);
}

/// Reads a word that is not needed again, so that it is the first to leave the cache.
template <class Word>
__device__ Word load_once(const Word* from) {
  using known_word = std::conditional_t<sizeof(Word) == 8, unsigned long long, Word>;
  return bit_cast<Word>(__ldcs(reinterpret_cast<const known_word*>(from)));
}

/// The same for a word that is written.
__device__ inline void store_once(u64* to, u64 word) {
  asm volatile("st.global.cs.u64 [%0], %1;" ::"l"(to), "l"(word));
}

/// The lowest number any thread reported. All-zero bytes mean none.
struct lowest_report {
  /// Returns whether it was the first report.
  __device__ bool report(u64 number) { return atomic_max(&complement, ~number) == 0; }
  [[nodiscard]] __host__ __device__ bool any() const { return complement != 0; }
  [[nodiscard]] __host__ __device__ u64 value() const { return ~complement; }
  /// The value so far, while other blocks may still be reporting.
  [[nodiscard]] __device__ u64 peek() {
    return ~cuda::atomic_ref<u64, cuda::thread_scope_device>(complement)
                .load(cuda::memory_order_relaxed);
  }

  u64 complement;
};

__device__ inline std::byte* dynamic_shared() {
  extern __shared__ __align__(16) std::byte shared_bytes[];
  return shared_bytes;
}

template <class Storage>
__device__ Storage& shared_as() {
  return *reinterpret_cast<Storage*>(dynamic_shared());
}

/// Asks for a byte that will be read soon to be brought into L2.
__device__ inline void prefetch_line([[maybe_unused]] const std::byte* place) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(place));
}

/// The whole block asks for elements that will be read soon to be brought into L2.
template <class T>
__device__ void prefetch(const T* first, u32 size) {
  constexpr u32 per_line = 128 / sizeof(T);
  for (u32 offset = threadIdx.x * per_line; offset < size; offset += blockDim.x * per_line)
    prefetch_line(reinterpret_cast<const std::byte*>(first + offset));
}

/// Hands out consecutive arrays from shared memory. Take the widest types first.
struct shared_arrays {
  template <class T>
  __device__ T* take(std::size_t size) {
    T* array = reinterpret_cast<T*>(next);
    next += size * sizeof(T);
    return array;
  }

  std::byte* next = dynamic_shared();
};

/// Combines one value from each of `lanes` lanes that lie `spacing` apart, and gives all of them
/// the result.
template <class T, class Operation>
__device__ T warp_combine(T value, Operation combine, u32 lanes = warp_lanes, u32 spacing = 1) {
  struct words {
    u32 word[sizeof(T) / sizeof(u32)];
  };
  for (u32 distance = spacing; distance < lanes * spacing; distance *= 2) {
    auto other = bit_cast<words>(value);
    for (u32& word : other.word)
      word = __shfl_xor_sync(all_lanes, word, static_cast<int>(distance));
    value = combine(value, bit_cast<T>(other));
  }
  return value;
}

template <class T>
__device__ T warp_sum(T value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, u32>) {
    return __reduce_add_sync(all_lanes, value);
  } else
#endif
  {
    return warp_combine(value, [](T a, T b) { return a + b; });
  }
}

/// The sum of this lane's value and those of the lanes below it.
__device__ inline u32 warp_running_sum(u32 value) {
#pragma unroll
  for (u32 distance = 1; distance < warp_lanes; distance *= 2) {
    const u32 below = __shfl_up_sync(all_lanes, value, distance);
    if (lane() >= distance) value += below;
  }
  return value;
}

template <class T>
struct prefix {
  T before;
  T total;
};

/// A barrier must come between two calls with the same types.
template <u32 Threads, class T>
__device__ prefix<T> block_prefix_sum(T value) {
  prefix<T> result;
  // CUB adds up the warps' totals one by one, where a warp can sum 32 bits in one instruction.
  if constexpr (std::is_same_v<T, u32>) {
    __shared__ u32 totals[Threads / warp_lanes];
    const u32 through = warp_running_sum(value);
    if (lane() == warp_lanes - 1) totals[warp()] = through;
    __syncthreads();
    const u32 of_warp = lane() < Threads / warp_lanes ? totals[lane()] : 0;
    result = {warp_sum(lane() < warp() ? of_warp : 0) + through - value, warp_sum(of_warp)};
  } else {
    using scan = cub::BlockScan<T, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename scan::TempStorage storage;
    scan(storage).ExclusiveSum(value, result.before, result.total);
  }
  return result;
}

template <class T>
__device__ T warp_min(T value) {
  if constexpr (sizeof(T) == sizeof(u64)) {
    const u32 high = warp_min(static_cast<u32>(value >> 32));
    return u64{high} << 32 | warp_min(value >> 32 == high ? static_cast<u32>(value) : ~0U);
  } else {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(all_lanes, value);
#else
    return warp_combine(value, [](T a, T b) { return smaller(a, b); });
#endif
  }
}

template <class T>
__device__ T warp_max(T value) {
  return ~warp_min<T>(~value);
}

/// How many lanes have the first one's counter. If many do, `take_turn_together` pays.
__device__ inline u32 lanes_like_first(u32 counter) {
  return __popc(__ballot_sync(all_lanes, counter == __shfl_sync(all_lanes, counter, 0)));
}

/// Adds 1 to a counter for each lane that `takes` a turn, and returns what it held. Atomics on one
/// address wait for each other, so the lanes that share the first one's counter go as one.
__device__ inline u32 take_turn_together(u32* counters, u32 counter, bool takes) {
  const bool leads = __shfl_sync(all_lanes, takes ? counter : ~0U, 0) == counter && takes;
  const u32 leaders = __ballot_sync(all_lanes, leads);
  u32 turn = 0;
  if (takes && (lane() == 0 || !leads))
    turn = atomicAdd(counters + counter, leads ? __popc(leaders) : 1);
  const u32 shared_turn = __shfl_sync(all_lanes, turn, 0) + __popc(leaders & lanes_below());
  return leads ? shared_turn : turn;
}

/// `partition_point` by a whole warp: 32 probes at a time, for a fifth of the trips to memory.
template <class Predicate>
__device__ u64 warp_partition_point(u64 low, u64 high, Predicate before) {
  while (low < high) {
    const u64 step = divide_up(high - low, warp_lanes);
    const u64 probe = low + lane() * step;
    const u32 passed = __popc(__ballot_sync(all_lanes, probe < high && before(probe)));
    if (passed == 0) return low;
    high = smaller(high, low + passed * step);
    low += (passed - 1) * step + 1;
  }
  return low;
}

/// How many of the first `diagonal` merged keys come from `a`. Ties go to `a` first.
template <class Index, class Keys>
__device__ Index merge_path(const Keys& a, Index a_size, const Keys& b, Index b_size,
                            Index diagonal) {
  return partition_point(diagonal > b_size ? diagonal - b_size : Index{0},
                         smaller(diagonal, a_size),
                         [&](Index i) { return a[i] <= b[diagonal - 1 - i]; });
}

/// A number of rows that may be known only on the device, where it is cut to `most`.
struct row_count {
  row_count(u64 rows = 0, const std::int64_t* on_device = nullptr) : most(rows), used(on_device) {}

  __device__ u64 operator()() const {
    return used == nullptr ? most : smaller<u64>(most, larger<std::int64_t>(*used, 0));
  }

  u64 most;
  const std::int64_t* used;
};

template <class Function>
__global__ void each_row_kernel(row_count rows, const __grid_constant__ Function function) {
  follow_previous_kernel();
  const u64 size = rows();
  for (u64 row = grid_thread(); row < size; row += u64{gridDim.x} * blockDim.x) function(row);
}

/// Calls `function(row)` on the device for each of `rows` rows.
template <class Function>
void each_row(context& ctx, row_count rows, Function function) {
  constexpr u32 threads = 256;
  const u64 blocks =
      smaller<u64>(divide_up(rows.most, threads), 8 * ctx.resident_blocks(threads, 0));
  ctx.launch(each_row_kernel<Function>, {blocks, threads}, rows, function);
}

}  // namespace kvtool::detail::gpu
