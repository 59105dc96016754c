// The tiled expansion. One pass totals the counts of each tile of the input. A second gives a block
// the part of one tile's output that lies within one chunk, so that neither a huge count nor a
// stretch of zeros unbalances it. Nothing per row is ever written but the result.
#include "cuda/block/block.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 tile_counts = expand_threads * expand_items;
/// Each thread scans four words of a chunk's bitmap.
constexpr u32 chunk_words = 4 * expand_threads;
constexpr u32 chunk_rows = chunk_words * 32;

/// A warp totals one tile. A negative count saturates the total, as an overflow does.
template <class Count>
__global__ __launch_bounds__(expand_threads) void total_tiles_kernel(const Count* counts,
                                                                     row_count used, Count sign_bit,
                                                                     u64* totals) {
  follow_previous_kernel();
  const u64 tile = grid_thread() / warp_lanes;
  const u64 first = tile * tile_counts;
  if (first >= used.most + tile_counts) return;
  const u64 rows = used();
  u64 total = 0;
  Count seen = 0;
#pragma unroll 16
  for (u32 i = 0; i < tile_counts / warp_lanes; ++i) {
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
__device__ void load_consecutive(const T* tile, u64 rows_left, T (&mine)[expand_items]) {
  struct alignas(smaller<std::size_t>(16, sizeof(T) * expand_items)) pack {
    T element[expand_items];
  };
  if (rows_left >= tile_counts && reinterpret_cast<u64>(tile) % alignof(pack) == 0) {
    const pack loaded = reinterpret_cast<const pack*>(tile)[threadIdx.x];
    for (u32 i = 0; i < expand_items; ++i) mine[i] = loaded.element[i];
  } else {
    for (u32 i = 0; i < expand_items; ++i) {
      mine[i] =
          threadIdx.x * expand_items + i < rows_left ? tile[threadIdx.x * expand_items + i] : T{0};
    }
  }
}

/// Sets the outcome. Where the totals saturate, it goes through that tile again for the row.
struct check_total {
  __device__ void operator()(u64 /*only*/) const {
    outcome.clear();
    *parts_taken = 0;
    outcome.set_rows(offsets[tiles] <= max_rows ? offsets[tiles] : 0);
    if (offsets[tiles] <= max_rows) return;
    const u64 tile =
        partition_point(u64{0}, tiles, [&](u64 t) { return offsets[t + 1] <= max_rows; });
    wide_int total = offsets[tile];
    u64 row = tile * tile_counts;
    while (counts.integer(row) >= 0 && (total += counts.integer(row)) <= max_rows) ++row;
    outcome.report(
        counts.integer(row) < 0 ? async::fault::negative_count : async::fault::too_many_rows, row);
  }

  value_reader counts;
  const u64* offsets;
  u64 tiles;
  u64* parts_taken;
  outcome_ref outcome;
};

template <class Count>
struct expansion {
  const std::byte* values;
  const Count* counts;
  row_count rows;
  const u64* offsets;
  u64 tiles;
  /// The result's rows that have room.
  row_count total;
  std::byte* out;
  /// For rows of several words: the bytes of a word, and the words of a row.
  u32 word_bytes;
  u64 row_words;
  /// Counts the parts that blocks take after their first.
  u64* parts_taken;
};

/// Stands for the value of a row that has several words.
enum class row_in_tile : u16 {};

struct expansion_part {
  u64 tile;
  u64 first;
  u64 last;
};

/// Even parts begin at the start of a tile's output and odd parts at the start of a chunk, for as
/// long as there are both. Each stops at the next start of either kind.
__device__ expansion_part find_part(u64 number, const u64* offsets, u64 tiles, u64 chunks) {
  const u64 paired = smaller(tiles, chunks);
  const bool in_pairs = number < 2 * paired;
  const u64 index = in_pairs ? number / 2 : number - paired;
  expansion_part part{index, index * chunk_rows, 0};
  if (in_pairs ? number % 2 == 0 : tiles > chunks) {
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
__device__ void expand_part(const expansion<Count>& job, expansion_part part) {
  // The values of the runs that reach into this part, and a bit for the row where each starts.
  __shared__ Value runs[tile_counts];
  __shared__ __align__(16) u32 starts[chunk_words];
  __shared__ __align__(16) u32 runs_before[chunk_words];

  const auto size = static_cast<u32>(part.last - part.first);
  const u64 first_row = part.tile * tile_counts;
  Count my_counts[expand_items];
  Value my_values[expand_items];
  const u64 rows_left = job.rows() - first_row;
  load_consecutive(job.counts + first_row, rows_left, my_counts);
  if constexpr (std::is_same_v<Value, row_in_tile>) {
    for (u32 i = 0; i < expand_items; ++i)
      my_values[i] = static_cast<row_in_tile>(threadIdx.x * expand_items + i);
  } else {
    load_consecutive(reinterpret_cast<const Value*>(job.values) + first_row, rows_left, my_values);
  }
  reinterpret_cast<uint4*>(starts)[threadIdx.x] = {0, 0, 0, 0};

  u64 my_total = 0;
  for (const Count count : my_counts) my_total += count;
  u64 position = job.offsets[part.tile] + block_prefix_sum<expand_threads>(my_total).before;
  u32 my_starts[expand_items];
  for (u32 i = 0; i < expand_items; ++i) {
    const u64 start = larger(position, part.first);
    position += my_counts[i];
    const bool reaches = start < smaller(position, part.last);
    my_starts[i] = reaches ? static_cast<u32>(start - part.first) : chunk_rows;
    if (reaches) atomicOr(&starts[my_starts[i] / 32], 1U << my_starts[i] % 32);
  }
  __syncthreads();

  const uint4 words = reinterpret_cast<uint4*>(starts)[threadIdx.x];
  const u32 two = __popc(words.x) + __popc(words.y);
  const u32 before =
      block_prefix_sum<expand_threads, u32>(two + __popc(words.z) + __popc(words.w)).before;
  reinterpret_cast<uint4*>(runs_before)[threadIdx.x] = {
      before, before + __popc(words.x), before + two, before + two + __popc(words.z)};
  __syncthreads();
  const auto run_at = [&](u32 row) {
    return runs_before[row / 32] + __popc(starts[row / 32] << (31 - row % 32)) - 1;
  };
  for (u32 i = 0; i < expand_items; ++i) {
    if (my_starts[i] != chunk_rows) runs[run_at(my_starts[i])] = my_values[i];
  }
  __syncthreads();

  if constexpr (std::is_same_v<Value, row_in_tile>) {
    const u32 lanes = 1U << bit_width(smaller<u64>(job.row_words, warp_lanes) - 1);
    for (u32 row = threadIdx.x / lanes; row < size; row += expand_threads / lanes) {
      const u64 from = (first_row + static_cast<u16>(runs[run_at(row)])) * job.row_words;
      for (u64 word = threadIdx.x % lanes; word < job.row_words; word += lanes) {
        store_bits(job.out, job.word_bytes, (part.first + row) * job.row_words + word,
                   load_bits(job.values, job.word_bytes, from + word));
      }
    }
    return;
  }
  // Rows before the first 16-byte boundary and after the last go singly.
  constexpr u32 per_store = sizeof(uint4) / sizeof(Value);
  Value* out = reinterpret_cast<Value*>(job.out) + part.first;
  const u32 head =
      smaller(size, static_cast<u32>(-reinterpret_cast<u64>(out) % 16 / sizeof(Value)));
  const u32 tail = size - (size - head) % per_store;
  if (threadIdx.x < head) out[threadIdx.x] = runs[run_at(threadIdx.x)];
  if (tail + threadIdx.x < size) out[tail + threadIdx.x] = runs[run_at(tail + threadIdx.x)];
  for (u32 row = head + threadIdx.x * per_store; row < tail; row += expand_threads * per_store) {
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

template <class Value, class Count>
__global__ __launch_bounds__(
    expand_threads, sizeof(Value) + sizeof(Count) <= 8
                        ? 6
                        : 4) void expand_kernel(const __grid_constant__ expansion<Count> job) {
  follow_previous_kernel();
  const u64 total = job.total();
  const u64 chunks = divide_up(total, chunk_rows);
  const u64 parts = job.tiles + chunks;
  for (u64 number = blockIdx.x; number < parts;) {
    expansion_part part = find_part(number, job.offsets, job.tiles, chunks);
    part.last = smaller(part.last, total);
    if (part.first < part.last) expand_part<Value>(job, part);
    if (parts <= gridDim.x) return;
    __shared__ u64 next;
    __syncthreads();
    if (threadIdx.x == 0) next = gridDim.x + atomic_add(job.parts_taken, 1);
    __syncthreads();
    number = next;
  }
}

template <class Count>
void expand_with(context& ctx, value_rows values, column_view counts, row_count rows,
                 result_column& out, outcome& result) {
  const Count* lengths = typed<Count>(counts.bytes());
  const std::size_t tiles = divide_up(counts.size(), tile_counts);
  const buffer<u64> offsets(ctx, tiles + 2);
  u64* parts_taken = offsets.data() + tiles + 1;
  ctx.launch(total_tiles_kernel<Count>,
             {divide_up((tiles + 1) * warp_lanes, expand_threads), expand_threads}, lengths, rows,
             key_span<Count>(counts).codec.flip, offsets.data());
  running_totals(ctx, offsets.data(), tiles + 1);
  each_row(ctx, 1, check_total{counts, offsets.data(), tiles, parts_taken, result.ref()});

  // Room that is there already needs no total, and blocks then take several parts if they must.
  // With very many tiles, knowing it saves more idle blocks than the wait costs.
  const bool waits = out.room() != room_kind::given ||
                     (ctx.may_wait() && counts.size() >= ctx.thresholds().thorough_rows);
  const std::size_t most = waits ? result.wait() : smaller<u64>(out.capacity(), max_rows);
  if (most == 0 || tiles == 0) return;
  const u64 chunks = divide_up(most, chunk_rows);
  const launch_shape shape{
      tiles +
          (waits ? chunks : smaller<u64>(chunks, tiles + ctx.resident_blocks(expand_threads, 0))),
      expand_threads};
  const dtype type = values.elements.type();
  const expansion<Count> job{values.elements.bytes(),
                             lengths,
                             rows,
                             offsets.data(),
                             tiles,
                             result.rows(most),
                             out.reserve_exactly(most),
                             static_cast<u32>(size_of(type)),
                             values.width,
                             parts_taken};
  if (values.width != 1) return ctx.launch(expand_kernel<row_in_tile, Count>, shape, job);
  with_bits(type, [&]<class Value>(Value) { ctx.launch(expand_kernel<Value, Count>, shape, job); });
}

}  // namespace

void expand(context& ctx, value_rows values, counted_column counts, result_column& out,
            outcome& result) {
  ctx.note("tiled-expansion");
  const widened wide(ctx, counts.view);
  with_word(counts.view.type(), [&]<class Count>(Count) {
    expand_with<Count>(ctx, values, wide.view(), counts.rows, out, result);
  });
}

}  // namespace kvtool::detail::gpu
