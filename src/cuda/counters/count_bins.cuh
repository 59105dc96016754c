// The one counting kernel: read keys once, count their bins in shared memory, and set aside the
// keys that have no bin.
#pragma once

#include "cuda/block/segments.cuh"
#include "cuda/counters/classifiers.cuh"

#ifdef __CUDA__
// Clang, which the linter reads this with, lacks the intrinsic.
template <class T>
__device__ T __ldca(const T*);  // NOLINT(*-reserved-identifier,*-naming)
#endif

namespace kvtool::detail::gpu {

/// Where keys without a bin go, as they were stored. `size` counts them all, even past `capacity`.
template <class Bits>
struct spill_area {
  u64* size = nullptr;
  Bits* keys = nullptr;
  u64 capacity = 0;
};

inline constexpr u32 count_threads = 1024;
/// Four 16-byte loads per thread keep enough bytes in flight with one block per multiprocessor.
template <class Bits>
inline constexpr u32 count_items = smaller<u32>(16, 64 / sizeof(Bits));

/// Returns a mask of the items that hold a key. Their order is arbitrary.
template <bool Full, class Bits, u32 Items>
__device__ u32 load_any_order(const Bits* keys, u32 rows, Bits (&items)[Items]) {
  if constexpr (Full) {
    constexpr u32 per_load = sizeof(uint4) / sizeof(Bits);
#pragma unroll
    for (u32 i = 0; i < Items / per_load; ++i) {
      const uint4 bytes =
          __ldca(reinterpret_cast<const uint4*>(keys) + i * count_threads + threadIdx.x);
      memcpy(&items[i * per_load], &bytes, sizeof(bytes));
    }
    return all_lanes;
  } else {
    u32 valid = 0;
#pragma unroll
    for (u32 i = 0; i < Items; ++i) {
      const u32 row = i * count_threads + threadIdx.x;
      items[i] = row < rows ? keys[row] : Bits{0};
      valid |= (row < rows ? 1U : 0U) << i;
    }
    return valid;
  }
}

/// Appends the marked items of a whole warp with one atomic.
template <class Bits, u32 Items>
__device__ void spill(const Bits (&codes)[Items], u32 marked, key_codec<Bits> codec,
                      spill_area<Bits> area) {
  const u32 total = warp_sum<u32>(__popc(marked));
  u64 next = lane() == 0 ? atomic_add(area.size, total) : 0;
  if (area.capacity == 0) return;
  next = __shfl_sync(all_lanes, next, 0);
  if (next + total > area.capacity) return;
  Bits* out = area.keys + next;
#pragma unroll
  for (u32 i = 0; i < Items; ++i) {
    const bool mine = (marked >> i & 1U) != 0;
    const u32 lanes = __ballot_sync(all_lanes, mine);
    if (mine) out[__popc(lanes & lanes_below())] = codec.decode(codes[i]);
    out += __popc(lanes);
  }
}

/// When the bins outgrow shared memory, adjacent blocks take a slice of them each and read the same
/// keys at about the same time, mostly from L2.
struct bin_slices {
  u32 bins;
  u32 slices;
  u32 slice_bins;
  /// In rows, what it costs to clear and flush the counters for another segment.
  u32 segment_cost;
};

template <class Bits, class Classifier, u32 Items>
__global__ __launch_bounds__(count_threads) void count_bins_kernel(key_span<Bits> keys,
                                                                   segment_list segments,
                                                                   Classifier classifier,
                                                                   bin_slices shape, u64* counts,
                                                                   spill_area<Bits> missed) {
  follow_previous_kernel();
  constexpr u32 items = Items;
  constexpr u32 tile_rows = items * count_threads;
  shared_arrays shared;
  std::byte* index = shared.take<std::byte>(classifier.shared_bytes());
  u32* counters = shared.take<u32>(shape.slice_bins + 1);
  const u32 first_bin = blockIdx.x % shape.slices * shape.slice_bins;
  const bool spills = Classifier::can_miss && first_bin == 0 && missed.size != nullptr;

  // Without segments the blocks take tiles in turn, and so read DRAM from front to back together.
  const bool whole = segments.offsets == nullptr;
  const u32 share = blockIdx.x / shape.slices;
  const u32 shares = gridDim.x / shape.slices;
  const auto count_piece = [&](u32 segment, u64 first, u64 last) {
    for (u32 bin = threadIdx.x; bin < shape.slice_bins; bin += count_threads) counters[bin] = 0;
    const auto bin_of = classifier.bind(index);
    __syncthreads();

    const auto count_tile = [&](auto full, u64 start, u32 rows) {
      Bits codes[items];
      const u32 valid = load_any_order<full.value>(keys.data + start, rows, codes);
      keys.codec.encode_all(codes);
      u32 bins[items];
#pragma unroll
      for (u32 i = 0; i < items; ++i) bins[i] = bin_of(codes[i]);
      u32 marked = 0;
#pragma unroll
      for (u32 i = 0; i < items; ++i) {
        if (!full.value && (valid >> i & 1U) == 0) continue;
        // One more counter takes the keys of other slices and of no bin, which saves a branch.
        atomicAdd(&counters[smaller(bins[i] - first_bin, shape.slice_bins)], 1);
        if (Classifier::can_miss && bins[i] == no_bin) marked |= 1U << i;
      }
      if (spills && __any_sync(all_lanes, marked != 0)) spill(codes, marked, keys.codec, missed);
    };
    // A short first tile brings the rest to a 16-byte boundary.
    const u64 skew = reinterpret_cast<u64>(keys.data + first) % 16 / sizeof(Bits);
    for (u64 tile = whole ? share : 0; first + tile * tile_rows < last + skew;
         tile += whole ? shares : 1) {
      const u64 start = tile == 0 ? first : first + tile * tile_rows - skew;
      const auto rows =
          static_cast<u32>(smaller(last, first + (tile + 1) * tile_rows - skew) - start);
      if (rows == tile_rows) {
        count_tile(std::true_type(), start, rows);
      } else {
        count_tile(std::false_type(), start, rows);
      }
    }
    __syncthreads();

    u64* totals = counts + u64{segment} * shape.bins + first_bin;
    for (u32 bin = threadIdx.x; bin < shape.slice_bins; bin += count_threads) {
      if (counters[bin] != 0) atomic_add(totals + bin, counters[bin]);
    }
  };
  const share_rule rule{whole ? 1 : shares, tile_rows, shape.segment_cost};
  for_each_piece(segments, keys.size, rule, whole ? 0 : share, count_piece);
}

/// Adds the keys in bin b of segment s to counts[s * bins + b]. Empty bins are not touched.
template <class Bits, class Classifier, u32 Items = count_items<Bits>>
void count_bins(context& ctx, key_span<Bits> keys, segment_list segments, Classifier classifier,
                u32 bins, u64* counts, spill_area<Bits> missed = {}) {
  const std::size_t room = (ctx.shared_bytes() - classifier.shared_bytes()) / sizeof(u32) - 1;
  const u32 slices = larger(1U, divide_up(bins, room));
  const u32 slice_bins = divide_up(bins, slices);
  const bin_slices shape{bins, slices, slice_bins, segments.offsets != nullptr ? slice_bins : 0};
  const std::size_t shared = classifier.shared_bytes() + (shape.slice_bins + 1) * sizeof(u32);

  // A block should read more keys than it has counters to clear, and fewer than a counter holds.
  const std::size_t block_rows = larger(Items * count_threads, shape.slice_bins);
  const std::size_t resident =
      larger<std::size_t>(1, ctx.resident_blocks(2 * count_threads, shared) / slices);
  const std::size_t work = keys.size + std::size_t{segments.size} * shape.segment_cost;
  const std::size_t shares =
      larger(smaller(resident, divide_up(work, block_rows)), divide_up(work, u64{1} << 31));
  ctx.launch(count_bins_kernel<Bits, Classifier, Items>, {shares * slices, count_threads, shared},
             keys, segments, classifier, shape, counts, missed);
}

}  // namespace kvtool::detail::gpu
