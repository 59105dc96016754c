#include "cuda/even/fold_leaves.cuh"

#include "cuda/even/pair_leaf.cuh"
#include "cuda/fold/shared_totals.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 gather_threads = 256;

/// Whichever fold applies, so that the leaf kernel is compiled once for all three.
struct any_fold {
  void set(fold_floats fold) { floats = fold; }
  void set(fold_integers fold) { integers = fold; }
  void set(fold_extremes fold) { extremes = fold; }

  template <class Work>
  __device__ bool visit(Work work) const {
    return floats.out != nullptr     ? work(floats)
           : integers.out != nullptr ? work(integers)
                                     : work(extremes);
  }

  fold_floats floats{};
  fold_integers integers{};
  fold_extremes extremes{column_view(), nullptr, false};
};

/// Writes the first key of each run, and notes its slot in `word_start`. Returns the runs.
template <class Code, u32 Threads>
__device__ u32 mark_leaf_runs(u32 size, Code* distinct) {
  using tile = leaf_tile<Code, Threads>;
  const u32 first = threadIdx.x * leaf_items;
  u32 starts = 0;
  for (u32 slot = first; slot < smaller(first + leaf_items, size); ++slot) {
    if (slot == 0 || tile::keys()[slot] != tile::keys()[slot - 1]) starts |= 1U << (slot - first);
  }
  prefix<u32> runs = block_prefix_sum<Threads, u32>(__popc(starts));
  for (; starts != 0; starts &= starts - 1) {
    const u32 slot = first + __ffs(static_cast<int>(starts)) - 1;
    distinct[runs.before] = tile::keys()[slot];
    tile::word_start(runs.before++) = static_cast<u16>(slot);
  }
  return runs.total;
}

/// Groups of lanes take a run each, and are as large as keeps the block busy. Returns whether all
/// of this thread's results fit.
template <class Value, u32 Threads, class Fold>
__device__ __noinline__ bool fold_staged(Fold fold, u32 size, u32 runs, u64 first_result) {
  using tile = leaf_tile<u64, Threads>;
  fold.values.bytes = dynamic_shared();
  if constexpr (!std::is_same_v<Fold, fold_extremes>) fold.values.width = sizeof(Value);
  const u32 lanes = smaller(warp_lanes, 1U << bit_width(Threads / runs / 2));
  bool all_fit = true;
  for (u32 batch = warp() * warp_lanes / lanes; batch < runs; batch += Threads / lanes) {
    const u32 run = batch + lane() / lanes;
    const u32 first = run < runs ? tile::word_start(run) : size;
    const u32 last = run + 1 < runs ? tile::word_start(run + 1) : size;
    typename Fold::state state{};
#pragma unroll 4
    for (u32 slot = first + lane() % lanes; slot < last; slot += lanes)
      fold.add(state, tile::origin(slot));
    state = combine_lanes<Fold>(state, lanes);
    if (run < runs && lane() % lanes == 0)
      all_fit &= fold.emit(first_result + run, state, last - first);
  }
  return all_fit;
}

/// In the upper half of the keys' room: the number of each row's key.
template <u32 Threads>
__device__ u16* key_numbers() {
  return reinterpret_cast<u16*>(dynamic_shared() + leaf_tile<u64, Threads>::slots * sizeof(u32));
}

/// Numbers the rows by their cells, and lists each cell's key. Returns false if a cell has two.
template <class Code, u32 Threads>
__device__ bool number_by_cells(const leaf_tile<Code, Threads>& tile) {
  using tile_type = leaf_tile<Code, Threads>;
  tile.scan_table([](u32, u32) {});
  __syncthreads();
  tile.for_items([&](u32 i) { return tile.cell_place(i); },
                 [&](u32 i, u32 number) {
                   key_numbers<Threads>()[tile_type::row_of(i)] = static_cast<u16>(number);
                   if (tile.holds(i) && !tile.is_late(i)) tile_type::keys()[number] = tile.codes[i];
                 });
  __syncthreads();
  bool stranger = false;
  tile.for_items(
      [&](u32 i) { return tile_type::keys()[key_numbers<Threads>()[tile_type::row_of(i)]]; },
      [&](u32 i, Code listed) { stranger |= listed != tile.codes[i]; });
  return __syncthreads_or(stranger) == 0;
}

/// Folds numbered rows where they lie. Returns whether this thread's result fits.
template <class Value, u32 Threads, class Fold>
__device__ __noinline__ bool fold_numbered(Fold fold, const Value* values, u32 size, u32 keys,
                                           u64 first_result) {
  fold.values.bytes = reinterpret_cast<const std::byte*>(values);
  if constexpr (needs_sums<Fold>) fold.values.width = sizeof(Value);
  auto* memory = reinterpret_cast<std::byte*>(leaf_tile<u64, Threads>::table());
  shared_totals totals(memory, keys);
  const device_fold<Fold> reader{fold};
  const auto for_rows = [&](auto use) {
    constexpr u32 together = 4;
    __syncthreads();
    for (u32 first = threadIdx.x; first < size; first += together * Threads) {
      decltype(reader.read(0)) operands[together];
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        operands[i] = reader.read(smaller(first + i * Threads, size - 1));
#pragma unroll
      for (u32 i = 0; i < together; ++i) {
        if (first + i * Threads < size)
          use(key_numbers<Threads>()[first + i * Threads], operands[i]);
      }
    }
  };
  const auto emit = [&](u64 extreme) {
    const u32 key = threadIdx.x;
    return key >= keys || emit_totals(fold, first_result + key, extreme, totals.specials(key),
                                      [&](u32 index) { return totals.sum(key, index); });
  };
  // One position of the digits, guessed from the first rows, usually serves all the keys.
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    const auto seen = static_cast<u32>(
        float_sum::position_of(4 * reader.read(smaller<u32>(threadIdx.x, size - 1))));
    __syncthreads();
    if (const u32 highest = warp_max(seen); lane() == 0) atomic_max(&totals.extreme(0), highest);
    __syncthreads();
    const auto guess = static_cast<u32>(totals.extreme(0));
    const digit_cutter cutter(guess);
    bool whole = true;
    for_rows([&](u32 key, double value) {
      whole &= cutter.takes(value) && cutter.add(totals, key, value);
      if (fold.averages) totals.count_row(key);
    });
    if (__syncthreads_and(whole) != 0) return emit(guess);
    totals = shared_totals(memory, keys);
  }
  if constexpr (needs_extremes<Fold>)
    for_rows([&](u32 key, auto operand) { raise(totals, key, operand); });
  if constexpr (needs_sums<Fold>)
    for_rows([&](u32 key, auto operand) { add(totals, fold, key, operand); });
  __syncthreads();
  return emit(totals.extreme(smaller<u32>(threadIdx.x, keys - 1)));
}

/// Each leaf's distinct keys and results go to the rows where the leaf starts.
template <class Code, class Value, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void fold_leaves_kernel(
    Code* codes, const Value* values, const u64* offsets, any_fold fold, u64* leaf_rows) {
  follow_previous_kernel();
  const u64 first = offsets[blockIdx.x];
  const auto size = static_cast<u32>(offsets[blockIdx.x + 1] - first);
  if (size == 0) return;
  codes += first;
  values += first;
  leaf_tile<Code, Threads> tile;
  tile.load({codes, size});
  prefetch(values, size);
  tile.mark_cells();
  u32 runs = size - tile.late_rows;
  const bool few_keys = runs <= Threads;
  bool all_fit = true;
  if (few_keys && number_by_cells(tile)) {
    if (threadIdx.x < runs) codes[threadIdx.x] = tile.keys()[threadIdx.x];
    all_fit = fold.visit([&](auto chosen) {
      return fold_numbered<Value, Threads>(chosen, values, size, runs, first);
    });
  } else {
    if (few_keys) tile.mark_cells();
    sort_pair_leaf(tile, {codes, size}, values,
                   [&] { runs = mark_leaf_runs<Code, Threads>(size, codes); });
    all_fit = fold.visit(
        [&](auto chosen) { return fold_staged<Value, Threads>(chosen, size, runs, first); });
  }
  // An overflow saturates the total of the rows.
  if (threadIdx.x == 0 || !all_fit)
    atomic_max(leaf_rows + blockIdx.x, all_fit ? runs : max_rows + 1);
}

template <class Code>
__global__ __launch_bounds__(gather_threads) void gather_results_kernel(
    const Code* codes, const std::byte* results, u32 width, const u64* offsets,
    const u64* first_rows, key_writer<Code> keys, std::byte* out) {
  follow_previous_kernel();
  const u64 from = offsets[blockIdx.x];
  const u64 to = first_rows[blockIdx.x];
  const auto rows = static_cast<u32>(first_rows[blockIdx.x + 1] - to);
  for (u32 row = threadIdx.x; row < rows; row += gather_threads) {
    const u64 result = load_bits(results, width, from + row);
    keys.put(to + row, codes[from + row]);
    store_bits(out, width, to + row, result);
  }
}

template <class Code, class Value>
std::optional<std::size_t> partition_and_fold(context& ctx, key_span<Code> codes, table_view rows,
                                              const key_sample& sample, reduce_op op,
                                              table_sink out) {
  const auto moved = partition_pairs(ctx, codes, typed<Value>(rows.values.bytes()), sample);
  if (!moved) return std::nullopt;
  ctx.note("fold-leaves");
  const u32 leaves = moved->leaves().size;
  const auto width = static_cast<u32>(size_of(reduced_type(op, rows.values.type())));
  // Results as wide as the values can replace them.
  const buffer<std::byte> wider(ctx, width == sizeof(Value) ? 0 : codes.size * width);
  std::byte* results = width == sizeof(Value) ? moved->values.bytes() : wider.data();
  const auto first_rows = zeroed<u64>(ctx, leaves + std::size_t{1});
  any_fold fold;
  with_fold(op, rows.values, results, [&](auto chosen) { fold.set(chosen); });
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(fold_leaves_kernel<Code, Value, threads.value>,
               {leaves, threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               moved->codes.data(), moved->values.data(), moved->offsets.data(), fold,
               first_rows.data());
  });
  running_totals(ctx, first_rows.data(), first_rows.size());
  const u64 size = ctx.read(first_rows.data() + leaves);
  if (size > max_rows) return std::nullopt;
  ctx.launch(gather_results_kernel<Code>, {leaves, gather_threads}, moved->codes.data(), results,
             width, moved->offsets.data(), first_rows.data(),
             key_writer<Code>(out.keys.reserve(size), rows.keys.type()), out.values.reserve(size));
  ctx.wait();
  return size;
}

}  // namespace

template <class Code>
std::optional<std::size_t> fold_leaves(context& ctx, key_span<Code> codes, table_view rows,
                                       const key_sample& sample, reduce_op op, table_sink out) {
  return with_word(rows.values.type(), [&]<class Value>(Value) {
    return partition_and_fold<Code, Value>(ctx, codes, rows, sample, op, out);
  });
}

template std::optional<std::size_t> fold_leaves(context&, key_span<u32>, table_view,
                                                const key_sample&, reduce_op, table_sink);
template std::optional<std::size_t> fold_leaves(context&, key_span<u64>, table_view,
                                                const key_sample&, reduce_op, table_sink);

}  // namespace kvtool::detail::gpu
