// The most frequent keys: a selection among the histogram's rows. A row's rank code is how far its
// count falls short of all the rows, above its number. So the least codes are the result, in order.
#include "cuda/block/sample_sort.cuh"
#include "cuda/ops/operations.cuh"

namespace kvtool::detail::gpu {
namespace {

/// The sorter of the smallest GPU serves all, since few rows get as far as being sorted.
constexpr u32 top_threads = 256;
using top_sorter = sample_sort<u64, top_threads>;
constexpr u32 step_items = 8;
constexpr u32 step_rows = top_threads * step_items;
/// What a block keeps must leave room for a step, and for not sorting after each one.
constexpr std::size_t most_selected = top_sorter::slots / 4;
/// Up to here one block is done sooner than two launches are.
constexpr u64 most_lone_steps = 6;
constexpr u64 no_row = ~u64{0};

struct top_storage {
  u64 codes[top_sorter::slots];
  u16 tags[top_sorter::slots];
  top_sorter::storage sorter;
};

/// Sorts codes of which no two are equal. Ends with a barrier.
__device__ void sort_codes(top_storage& shared, u32 size) {
  u32 places[tile_items] = {};
  top_sorter(shared.sorter, shared.codes, shared.tags, places).rank(size, {0, no_row});
  u64 own[tile_items] = {};
  for_items<top_threads>(size, [&](u32 item) { own[item] = shared.codes[places[item] >> 16]; });
  __syncthreads();
  for_items<top_threads>(size, [&](u32 item) { shared.codes[places[item] & 0xFFFFU] = own[item]; });
  __syncthreads();
}

struct ranked_rows {
  __device__ u64 operator()(u64 row) const { return (all_rows - counts[row]) << row_bits | row; }
  [[nodiscard]] __device__ u64 row_of(u64 code) const { return code & ((u64{1} << row_bits) - 1); }

  const u64* counts;
  row_count rows;
  u64 all_rows;
  int row_bits;
};

struct write_winner {
  __device__ void operator()(u64 place, u64 row) const {
    store_bits(keys_out, width, place, load_bits(keys, width, row));
    counts_out[place] = counts[row];
  }

  const std::byte* keys;
  const u64* counts;
  u32 width;
  std::byte* keys_out;
  u64* counts_out;
};

/// Sorts the `wanted` least codes of [first, end) to the front, and returns how many there are.
/// Once it has that many, only a code below the last of them is looked at again.
template <class CodeAt>
__device__ u32 select_least(top_storage& shared, u64 first, u64 end, u32 wanted, CodeAt code_at) {
  __shared__ u32 gathered;
  if (threadIdx.x == 0) gathered = 0;
  __syncthreads();
  u64 bound = no_row;
  u32 size = 0;
  for (; first < end; first += step_rows) {
    u64 codes[step_items];
#pragma unroll
    for (u32 i = 0; i < step_items; ++i) {
      const u64 row = first + i * top_threads + threadIdx.x;
      codes[i] = row < end ? code_at(row) : no_row;
    }
#pragma unroll
    for (const u64 code : codes) {
      if (code < bound) shared.codes[atomicAdd(&gathered, 1)] = code;
    }
    __syncthreads();
    size = gathered;
    __syncthreads();
    const bool is_last = first + step_rows >= end;
    if (size == 0 || (!is_last && size < step_rows && (bound != no_row || size < wanted))) continue;
    sort_codes(shared, size);
    size = smaller(size, wanted);
    if (size == wanted) bound = shared.codes[size - 1];
    if (threadIdx.x == 0) gathered = size;
    __syncthreads();
  }
  return size;
}

/// Blocks that have a share of the rows. The others are idle.
__device__ u64 share_of(u64 rows, u32 blocks) {
  return larger<u64>(divide_up(rows, blocks), step_rows);
}

__global__ __launch_bounds__(top_threads) void nominate_kernel(ranked_rows ranked, u32 wanted,
                                                               u64* nominees) {
  follow_previous_kernel();
  auto& shared = shared_as<top_storage>();
  const u64 rows = ranked.rows();
  const u64 share = share_of(rows, gridDim.x);
  const u64 first = blockIdx.x * share;
  if (first >= rows) return;
  const u32 size = select_least(shared, first, smaller(first + share, rows), wanted, ranked);
  // Place by place, so that the best of every block come first and set a tight bound.
  for (u32 place = threadIdx.x; place < wanted; place += top_threads) {
    nominees[place * divide_up(rows, share) + blockIdx.x] =
        place < size ? shared.codes[place] : no_row;
  }
}

/// Without blocks that nominate, every row is a candidate.
__global__ __launch_bounds__(top_threads) void elect_kernel(ranked_rows ranked, u32 wanted,
                                                            const u64* nominees, u32 blocks,
                                                            write_winner write,
                                                            outcome_ref outcome) {
  follow_previous_kernel();
  auto& shared = shared_as<top_storage>();
  const u64 rows = ranked.rows();
  const u64 candidates = blocks == 0 ? rows : divide_up(rows, share_of(rows, blocks)) * wanted;
  const u32 size = select_least(shared, 0, candidates, wanted,
                                [&](u64 i) { return blocks == 0 ? ranked(i) : nominees[i]; });
  for (u32 place = threadIdx.x; place < size; place += top_threads)
    write(place, ranked.row_of(shared.codes[place]));
  if (threadIdx.x == 0) outcome.set_rows(size);
}

struct code_count {
  __device__ void operator()(u64 row) const { codes[row] = ranked(row); }

  ranked_rows ranked;
  u64* codes;
};

struct write_sorted {
  __device__ void operator()(u64 place) const { write(place, ranked.row_of(codes[place])); }

  ranked_rows ranked;
  const u64* codes;
  write_winner write;
};

}  // namespace

void select_top(context& ctx, counted_column keys, const u64* counts, std::size_t total,
                std::size_t wanted, result_table out, outcome& result) {
  const int row_bits = bit_width(total);
  ranked_rows ranked{counts, keys.rows, total, row_bits};
  const write_winner write{keys.view.bytes(), counts, static_cast<u32>(size_of(keys.view.type())),
                           out.keys.reserve(wanted), typed<u64>(out.values.reserve(wanted))};

  if (wanted <= most_selected && 2 * row_bits < 64) {
    ctx.note("selection");
    constexpr std::size_t shared = sizeof(top_storage);
    const u64 steps = divide_up(ranked.rows.most, step_rows);
    const auto blocks =
        static_cast<u32>(steps <= most_lone_steps
                             ? 0
                             : smaller<u64>(ctx.resident_blocks(4 * top_threads, shared), steps));
    const buffer<u64> nominees(ctx, blocks * wanted);
    ctx.launch(nominate_kernel, {blocks, top_threads, shared}, ranked, static_cast<u32>(wanted),
               nominees.data());
    ctx.launch(elect_kernel, {1, top_threads, shared}, ranked, static_cast<u32>(wanted),
               nominees.data(), blocks, write, result.ref());
    return;
  }
  const std::size_t groups = keys.rows.used != nullptr ? ctx.read(keys.rows.used) : keys.rows.most;
  ranked.row_bits = bit_width(groups);
  require_packable(bit_width(total) + ranked.row_bits);
  const buffer<u64> codes(ctx, groups);
  const buffer<u64> least(ctx, wanted);
  each_row(ctx, groups, code_count{ranked, codes.data()});
  group(ctx,
        {.keys = column_view(codes.data(), groups), .distinct = least.bytes(), .capacity = wanted},
        result.ref());
  result.set_rows(smaller(wanted, groups));
  each_row(ctx, result.rows(wanted), write_sorted{ranked, least.data(), write});
}

}  // namespace kvtool::detail::gpu
