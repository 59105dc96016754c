#include "cuda/sorted/sort_pairs.cuh"

#include "cuda/even/pair_leaf.cuh"
#include "cuda/plan/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

template <class Code, class Value, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void sort_leaves_kernel(Code* codes,
                                                                              Value* values,
                                                                              const u64* offsets) {
  follow_previous_kernel();
  using tile_type = leaf_tile<Code, Threads>;
  const u64 first = offsets[blockIdx.x];
  const auto size = static_cast<u32>(offsets[blockIdx.x + 1] - first);
  if (size == 0) return;
  const key_span<Code> keys(codes + first, size);
  tile_type tile;
  tile.load(keys);
  prefetch(values + first, size);
  tile.mark_cells();
  sort_pair_leaf(tile, keys, values + first, [&] {
#pragma unroll 4
    for (u32 slot = threadIdx.x; slot < size; slot += Threads)
      codes[first + slot] = tile_type::keys()[slot];
  });
  const auto* staged = reinterpret_cast<const Value*>(tile_type::keys());
#pragma unroll 4
  for (u32 slot = threadIdx.x; slot < size; slot += Threads)
    values[first + slot] = staged[tile_type::origin(slot)];
}

template <class Code, class Value>
std::optional<sorted_rows> sort_rows(context& ctx, table_view rows, const key_sample& sample) {
  auto moved =
      partition_pairs(ctx, key_span<Code>(rows.keys), typed<Value>(rows.values.bytes()), sample);
  if (!moved) return std::nullopt;
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(sort_leaves_kernel<Code, Value, threads.value>,
               {moved->leaves().size, threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               moved->codes.data(), moved->values.data(), moved->offsets.data());
  });
  return sorted_rows{std::move(moved->codes).into_bytes(), std::move(moved->values).into_bytes(),
                     dtype_of<Code>(), rows.values.type(), rows.keys.size()};
}

}  // namespace

std::optional<sorted_rows> sort_even_pairs(context& ctx, table_view rows,
                                           const key_sample& sample) {
  // A leaf sorts repeated keys slowly, and in a dense range they must repeat.
  constexpr std::size_t least_gap = 8;
  if (size_of(rows.values.type()) < sizeof(u32) ||
      (sample.codes.back() - sample.codes.front()) / least_gap < sample.rows)
    return std::nullopt;
  return with_word(rows.keys.type(), [&]<class Code>(Code) {
    return with_word(rows.values.type(),
                     [&]<class Value>(Value) { return sort_rows<Code, Value>(ctx, rows, sample); });
  });
}

}  // namespace kvtool::detail::gpu
