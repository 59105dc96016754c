#include "cuda/sorted/runs.cuh"

#include "cuda/block/look_back.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Each thread keeps the marks of 32 rows in a word. Large tiles keep the look-back off the
/// critical path of a kernel that only reads, and small ones spread a small input over the GPU.
constexpr u32 large_threads = 512;
constexpr u32 small_threads = 64;
constexpr std::size_t most_small_rows = std::size_t{1} << 20;
constexpr u32 warp_rows = warp_lanes * warp_lanes;

/// Where a tile's first run starts, which is where the run before it ends.
struct seam {
  u64 run;
  u64 row;
};

struct run_marks {
  /// Bit i of lane l marks the warp's row 32 * l + i as the start of a run.
  u32 starts = 0;
  bool descends = false;
};

template <bool Full, class Bits>
__device__ run_marks mark_runs(key_span<Bits> keys, u64 first) {
  constexpr u32 batch = sizeof(Bits) == 8 ? 8 : 16;
  run_marks marks;
  if (!Full && first >= keys.size) return marks;
  // Past the end, rows repeat the last key and so start nothing.
  const auto row_at = [&](u32 offset) {
    return Full ? first + offset : smaller<u64>(first + offset, keys.size - 1);
  };
  code_t<Bits> carried = keys[first == 0 ? 0 : first - 1];
#pragma unroll
  for (u32 word = 0; word < warp_lanes; word += batch) {
    Bits codes[batch];
#pragma unroll
    for (u32 i = 0; i < batch; ++i) codes[i] = keys.data[row_at((word + i) * warp_lanes + lane())];
    keys.codec.encode_all(codes);
#pragma unroll
    for (u32 i = 0; i < batch; ++i) {
      const code_t<Bits> code = codes[i];
      const auto previous = __shfl_sync(all_lanes, lane() == warp_lanes - 1 ? carried : code,
                                        static_cast<int>(lane() + warp_lanes - 1));
      const u32 starts = __ballot_sync(all_lanes, code != previous);
      if (lane() == word + i) marks.starts = starts;
      marks.descends |= code < previous;
      carried = code;
    }
  }
  if (first == 0 && lane() == 0) marks.starts |= 1;
  return marks;
}

template <class Bits>
__device__ void report_descent(key_span<Bits> keys, u64 first, lowest_report& descent) {
  const u64 end = smaller<u64>(first + warp_rows, keys.size);
  for (u64 row = larger<u64>(first + lane(), lane() == 0 && first == 0 ? warp_lanes : 0); row < end;
       row += warp_lanes) {
    if (keys[row] >= keys[row - 1]) continue;
    descent.report(row);
    return;
  }
}

template <class Bits, u32 Threads>
__global__ __launch_bounds__(Threads) void runs_kernel(key_span<Bits> keys, tile_chain chain,
                                                       count_rows<code_t<Bits>> out, seam* seams) {
  follow_previous_kernel();
  constexpr u32 tile_rows = Threads * warp_lanes;
  __shared__ u16 starts[tile_rows];
  const u32 tile = chain.take_tile();
  const u64 first = u64{tile} * tile_rows;
  const u64 warp_first = first + u64{warp()} * warp_rows;
  lowest_report& descent = chain.outcome()->defect;

  const bool abandoned = threadIdx.x == 0 && descent.peek() < first;
  const run_marks marks = warp_first + warp_rows <= keys.size ? mark_runs<true>(keys, warp_first)
                                                              : mark_runs<false>(keys, warp_first);
  if (__syncthreads_or(marks.descends || abandoned) != 0) {
    if (marks.descends && descent.peek() > warp_first) report_descent(keys, warp_first, descent);
    chain.publish(tile, tile_chain::poisoned);
    (void)chain.rows_before(tile, tile_chain::poisoned);
    return;
  }

  const auto [before, runs] = block_prefix_sum<Threads, u32>(__popc(marks.starts));
  chain.publish(tile, runs);
  for (u32 bits = marks.starts, run = before; bits != 0; bits &= bits - 1) {
    starts[run++] = static_cast<u16>(threadIdx.x * warp_lanes + __ffs(static_cast<int>(bits)) - 1);
  }
  const u64 first_run = chain.rows_before(tile, runs);
  if (first_run >= tile_chain::poisoned) return;

// A tile's last run gets minus its start, and `close_runs` adds its end.
#pragma unroll 4
  for (u32 run = threadIdx.x; run < runs; run += Threads) {
    const u64 row = first + starts[run];
    const u64 length = run + 1 < runs ? starts[run + 1] - starts[run] : 0 - row;
    out.put(first_run + run, keys.codec.encode(keys.data[row]), seams != nullptr ? length : row);
  }
  if (threadIdx.x != 0) return;
  const bool last = tile + 1 == chain.tiles();
  if (seams != nullptr) {
    seams[tile] = runs != 0 ? seam{first_run, first + starts[0]} : seam{0, 0};
    if (last) seams[tile + 1] = {first_run + runs, keys.size};
  } else if (last) {
    out.counts[first_run + runs] = keys.size;
  }
}

struct close_runs {
  __device__ void operator()(u64 tile) const {
    if (!outcome->defect.any() && seams[tile].run != 0)
      counts[seams[tile].run - 1] += seams[tile].row;
  }

  const chain_outcome* outcome;
  const seam* seams;
  u64* counts;
};

}  // namespace

template <class Bits>
runs_found find_runs(context& ctx, key_span<Bits> keys, count_rows<code_t<Bits>> out,
                     run_number number) {
  if (keys.size == 0) return {};
  const bool small = keys.size <= smaller(most_small_rows, ctx.thresholds().probe_rows);
  const u32 threads = small ? small_threads : large_threads;
  const chain_storage links(ctx, divide_up(keys.size, u64{threads} * warp_lanes));
  const buffer<seam> seams(ctx, number == run_number::length ? links.tiles() + 1 : 0);
  ctx.launch(small ? runs_kernel<Bits, small_threads> : runs_kernel<Bits, large_threads>,
             {links.tiles(), threads}, keys, links.chain(), out, seams.data());
  each_row(ctx, seams.size(), close_runs{links.chain().outcome(), seams.data(), out.counts});
  const chain_outcome outcome = links.outcome();
  if (outcome.defect.any()) return {0, outcome.defect.value()};
  return {outcome.rows, std::nullopt};
}

template runs_found find_runs(context&, key_span<u8>, count_rows<u32>, run_number);
template runs_found find_runs(context&, key_span<u16>, count_rows<u32>, run_number);
template runs_found find_runs(context&, key_span<u32>, count_rows<u32>, run_number);
template runs_found find_runs(context&, key_span<u64>, count_rows<u64>, run_number);

}  // namespace kvtool::detail::gpu
