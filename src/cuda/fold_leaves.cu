#include "cuda/fold_leaves.cuh"

#include "core/folds.hpp"
#include "cuda/pair_leaf.cuh"
#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 copy_threads = 256;

/// Whichever fold applies, so that the leaf kernel is compiled once for all three.
struct any_fold {
  void set(fold_floats fold) { floats = fold; }
  void set(fold_integers fold) { integers = fold; }
  void set(fold_extremes fold) { extremes = fold; }

  fold_floats floats{};
  fold_integers integers{};
  fold_extremes extremes{column_view(), nullptr, false};
};

/// Writes the first key of each run, and notes its slot in `word_start`. Returns the runs.
template <class Code, u32 Threads>
__device__ u32 mark_runs(u32 size, Code* distinct) {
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
    state = warp_combine(state, [](auto a, auto b) { return Fold::combine(a, b); }, lanes);
    if (run < runs && lane() % lanes == 0)
      all_fit &= fold.emit(first_result + run, state, last - first);
  }
  return all_fit;
}

/// Each leaf's distinct keys and results go to the rows where the leaf starts.
template <class Code, class Value, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void fold_leaves_kernel(
    Code* codes, const Value* values, const u64* offsets, any_fold fold, u64* leaf_rows) {
  const u64 first = offsets[blockIdx.x];
  const auto size = static_cast<u32>(offsets[blockIdx.x + 1] - first);
  if (size == 0) return;
  u32 runs = 0;
  sort_pair_leaf<Threads>(key_span<Code>(codes + first, size), values + first,
                          [&] { runs = mark_runs<Code, Threads>(size, codes + first); });
  const bool all_fit = fold.floats.out != nullptr
                           ? fold_staged<Value, Threads>(fold.floats, size, runs, first)
                       : fold.integers.out != nullptr
                           ? fold_staged<Value, Threads>(fold.integers, size, runs, first)
                           : fold_staged<Value, Threads>(fold.extremes, size, runs, first);
  // An overflow saturates the total of the rows.
  if (threadIdx.x == 0 || !all_fit)
    atomic_max(leaf_rows + blockIdx.x, all_fit ? runs : max_rows + 1);
}

template <class Code>
__global__ __launch_bounds__(copy_threads) void gather_results_kernel(
    const Code* codes, const std::byte* results, u32 width, const u64* offsets,
    const u64* first_rows, key_writer<Code> keys, std::byte* out) {
  const u64 from = offsets[blockIdx.x];
  const u64 to = first_rows[blockIdx.x];
  const auto rows = static_cast<u32>(first_rows[blockIdx.x + 1] - to);
  for (u32 row = threadIdx.x; row < rows; row += copy_threads) {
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
  ctx.launch(gather_results_kernel<Code>, {leaves, copy_threads}, moved->codes.data(), results,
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
