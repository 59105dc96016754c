// The tiled expansion. One pass totals the counts of each tile of the input. A second gives a block
// the part of one tile's output that lies within one chunk, so that neither a huge count nor a
// stretch of zeros unbalances it. Nothing per row is ever written but the result.
#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <vector>

#include "cuda/block/block.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 threads = 256;
constexpr u32 items = 8;
constexpr u32 tile_rows = threads * items;
/// Each thread scans four words of a chunk's bitmap.
constexpr u32 chunk_words = 4 * threads;
constexpr u32 chunk_rows = chunk_words * 32;

/// A warp totals one tile. A negative count saturates the total, as an overflow does.
template <class Count>
__global__ __launch_bounds__(threads) void total_tiles_kernel(const Count* counts, u64 rows,
                                                              Count sign_bit, u64* totals) {
  const u64 tile = grid_thread() / warp_lanes;
  const u64 first = tile * tile_rows;
  if (first >= rows + tile_rows) return;
  u64 total = 0;
  Count seen = 0;
#pragma unroll 16
  for (u32 i = 0; i < tile_rows / warp_lanes; ++i) {
    const u64 row = first + i * warp_lanes + lane();
    const Count count = row < rows ? counts[row] : 0;
    total = sizeof(Count) == 4 ? total + count : add_rows()(total, count);
    seen |= count;
  }
  total = warp_combine((seen & sign_bit) != 0 ? max_rows + 1 : total, add_rows());
  if (lane() == 0) totals[tile] = total;
}

/// A thread's consecutive elements of a tile, with zeros past the end.
template <class T>
__device__ void load_consecutive(const T* tile, u64 rows_left, T (&mine)[items]) {
  struct alignas(smaller<std::size_t>(16, sizeof(T) * items)) pack {
    T element[items];
  };
  if (rows_left >= tile_rows && reinterpret_cast<u64>(tile) % alignof(pack) == 0) {
    const pack loaded = reinterpret_cast<const pack*>(tile)[threadIdx.x];
    for (u32 i = 0; i < items; ++i) mine[i] = loaded.element[i];
  } else {
    for (u32 i = 0; i < items; ++i) {
      mine[i] = threadIdx.x * items + i < rows_left ? tile[threadIdx.x * items + i] : T{0};
    }
  }
}

struct expansion_part {
  u64 tile;
  u64 first;
  u64 last;
};

/// Even blocks take the start of a tile's output and odd blocks the start of a chunk, for as long
/// as there are both. Each stops at the next start of either kind.
__device__ expansion_part find_part(const u64* offsets, u64 tiles, u64 chunks) {
  const u64 paired = smaller(tiles, chunks);
  const bool in_pairs = blockIdx.x < 2 * paired;
  const u64 index = in_pairs ? blockIdx.x / 2 : blockIdx.x - paired;
  expansion_part part{index, index * chunk_rows, 0};
  if (in_pairs ? blockIdx.x % 2 == 0 : tiles > chunks) {
    part.first = offsets[index];
    part.last = divide_up(part.first, chunk_rows) * chunk_rows;
  } else {
    part.tile = warp_partition_point(0, tiles, [&](u64 t) { return offsets[t + 1] <= part.first; });
    part.last = part.first + chunk_rows;
  }
  part.last = smaller(part.last, offsets[part.tile + 1]);
  return part;
}

template <class Value, class Count>
__global__ __launch_bounds__(threads) void expand_kernel(const Value* values, const Count* counts,
                                                         u64 rows, const u64* offsets, u64 tiles,
                                                         u64 chunks, Value* out) {
  // The values of the runs that reach into this part, and a bit for the row where each starts.
  __shared__ Value runs[tile_rows];
  __shared__ __align__(16) u32 starts[chunk_words];
  __shared__ __align__(16) u32 runs_before[chunk_words];

  const expansion_part part = find_part(offsets, tiles, chunks);
  if (part.first >= part.last) return;
  const auto size = static_cast<u32>(part.last - part.first);
  const u64 first_row = part.tile * tile_rows;
  Count my_counts[items];
  Value my_values[items];
  load_consecutive(counts + first_row, rows - first_row, my_counts);
  load_consecutive(values + first_row, rows - first_row, my_values);
  reinterpret_cast<uint4*>(starts)[threadIdx.x] = {0, 0, 0, 0};

  u64 my_total = 0;
  for (const Count count : my_counts) my_total += count;
  u64 position = offsets[part.tile] + block_prefix_sum<threads>(my_total).before;
  u32 my_starts[items];
  for (u32 i = 0; i < items; ++i) {
    const u64 start = larger(position, part.first);
    position += my_counts[i];
    const bool reaches = start < smaller(position, part.last);
    my_starts[i] = reaches ? static_cast<u32>(start - part.first) : chunk_rows;
    if (reaches) atomicOr(&starts[my_starts[i] / 32], 1U << my_starts[i] % 32);
  }
  __syncthreads();

  const uint4 words = reinterpret_cast<uint4*>(starts)[threadIdx.x];
  const u32 two = __popc(words.x) + __popc(words.y);
  const u32 before = block_prefix_sum<threads, u32>(two + __popc(words.z) + __popc(words.w)).before;
  reinterpret_cast<uint4*>(runs_before)[threadIdx.x] = {
      before, before + __popc(words.x), before + two, before + two + __popc(words.z)};
  __syncthreads();
  const auto run_at = [&](u32 row) {
    return runs_before[row / 32] + __popc(starts[row / 32] << (31 - row % 32)) - 1;
  };
  for (u32 i = 0; i < items; ++i) {
    if (my_starts[i] != chunk_rows) runs[run_at(my_starts[i])] = my_values[i];
  }
  __syncthreads();

  // Rows before the first 16-byte boundary and after the last go singly.
  constexpr u32 per_store = sizeof(uint4) / sizeof(Value);
  out += part.first;
  const u32 head =
      smaller(size, static_cast<u32>(-reinterpret_cast<u64>(out) % 16 / sizeof(Value)));
  const u32 tail = size - (size - head) % per_store;
  if (threadIdx.x < head) out[threadIdx.x] = runs[run_at(threadIdx.x)];
  if (tail + threadIdx.x < size) out[tail + threadIdx.x] = runs[run_at(tail + threadIdx.x)];
  for (u32 row = head + threadIdx.x * per_store; row < tail; row += threads * per_store) {
    const u32 word = row / 32;
    const u32 ahead =
        __funnelshift_r(starts[word], starts[smaller(word + 1, chunk_words - 1)], row);
    u32 run = run_at(row);
    Value stored[per_store];
#pragma unroll
    for (u32 i = 0; i < per_store; ++i) {
      if (i != 0) run += ahead >> i & 1U;
      stored[i] = runs[run];
    }
    uint4 bytes;
    memcpy(&bytes, stored, sizeof(bytes));
    *reinterpret_cast<uint4*>(out + row) = bytes;
  }
}

/// Finds the row at which the total saturated, in a host copy of its tile.
[[noreturn]] void fail_on_counts(context& ctx, column_view counts, const buffer<u64>& offsets) {
  std::vector<u64> totals(offsets.size());
  ctx.copy(totals.data(), offsets.data(), totals.size());
  ctx.wait();
  const auto tile =
      static_cast<std::size_t>(std::ranges::find(totals, max_rows + 1) - totals.begin() - 1);
  const std::size_t first = tile * tile_rows;
  column rows(counts.type(), smaller<std::size_t>(tile_rows, counts.size() - first));
  ctx.copy(rows.bytes(), counts.slice(first, rows.size()).bytes(), rows.size_bytes());
  ctx.wait();
  const value_reader reader(rows.view());
  wide_int total = totals[tile];
  std::size_t row = 0;
  while (reader.integer(row) >= 0 && (total += reader.integer(row)) <= max_rows) ++row;
  if (reader.integer(row) < 0) fail_negative_count(first + row);
  fail_too_many_rows(first + row);
}

template <class Count>
std::size_t expand_with(context& ctx, column_view values, column_view counts, column_sink& out) {
  const Count* lengths = typed<Count>(counts.bytes());
  const std::size_t tiles = divide_up(counts.size(), tile_rows);
  const buffer<u64> offsets(ctx, tiles + 1);
  ctx.launch(total_tiles_kernel<Count>, {divide_up(offsets.size() * warp_lanes, threads), threads},
             lengths, counts.size(), key_span<Count>(counts).codec.flip, offsets.data());
  running_totals(ctx, offsets.data(), offsets.size());
  const u64 total = ctx.read(offsets.data() + tiles);
  if (total > max_rows) fail_on_counts(ctx, counts, offsets);
  if (total == 0) return 0;

  std::byte* result = out.reserve(total);
  const u64 chunks = divide_up(total, chunk_rows);
  with_bits(values.type(), [&]<class Value>(Value) {
    ctx.launch(expand_kernel<Value, Count>, {tiles + chunks, threads}, typed<Value>(values.bytes()),
               lengths, counts.size(), offsets.data(), tiles, chunks, typed<Value>(result));
  });
  ctx.wait();
  return total;
}

}  // namespace

std::size_t expand(context& ctx, column_view values, column_view counts, column_sink& out) {
  if (counts.empty()) return 0;
  ctx.note("tiled-expansion");
  const widened wide = widened::values(ctx, counts);
  return with_word(counts.type(), [&]<class Count>(Count) {
    return expand_with<Count>(ctx, values, wide.view(), out);
  });
}

}  // namespace kvtool::detail::gpu
