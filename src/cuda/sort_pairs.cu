#include "cuda/sort_pairs.cuh"

#include "cuda/leaf_tile.cuh"
#include "cuda/partition.cuh"
#include "cuda/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Pairs have no route for oversized leaves, so the plan must make them very unlikely.
constexpr double leaf_deviations = 5.5;

/// Sorts the keys alone. Then each row finds its key and queues with its twins. Ends with a
/// barrier.
template <class Code, u32 Threads>
__device__ __noinline__ void place_by_search(key_span<Code> source) {
  using tile = leaf_tile<Code, Threads>;
  const auto size = static_cast<u32>(source.size);
  tile::merge_sort(size);
  tile::clear_table();
  __syncthreads();
  // A slot's word counts the rows queued there in its high half, and takes an origin in its low.
  for (u32 row = threadIdx.x; row < size; row += Threads) {
    const Code code = source[row];
    const u32 first =
        partition_point(0U, size, [&](u32 slot) { return tile::keys()[slot] < code; });
    atomicAdd(&tile::table()[first + (atomicAdd(&tile::table()[first], 1U << 16) >> 16)], row);
  }
  __syncthreads();
}

/// Without offsets, all the rows are one leaf. The output may be the input.
template <class Code, class Value, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void sort_leaves_kernel(key_span<Code> keys,
                                                                              const Value* values,
                                                                              const u64* offsets,
                                                                              Code* keys_out,
                                                                              Value* values_out) {
  using tile_type = leaf_tile<Code, Threads>;
  const u64 first = offsets != nullptr ? offsets[blockIdx.x] : 0;
  if (offsets != nullptr) keys.size = offsets[blockIdx.x + 1] - first;
  if (keys.size == 0) return;
  keys.data += first;
  values += first;

  tile_type tile;
  tile.load(keys);
  prefetch(values, tile.size);
  tile.mark_cells();
  if (tile.template place<true>() == tile_type::order::unsorted)
    place_by_search<Code, Threads>(keys);

  Value mine[leaf_items];
#pragma unroll
  for (u32 i = 0; i < leaf_items; ++i) mine[i] = tile.holds(i) ? values[tile_type::row_of(i)] : 0;
#pragma unroll 4
  for (u32 slot = threadIdx.x; slot < tile.size; slot += Threads)
    keys_out[first + slot] = tile_type::keys()[slot];
  __syncthreads();  // The values take over the keys' room.
  auto* staged = reinterpret_cast<Value*>(tile_type::keys());
  tile.for_rows([&](u32 i) { staged[tile_type::row_of(i)] = mine[i]; });
  __syncthreads();
#pragma unroll 4
  for (u32 slot = threadIdx.x; slot < tile.size; slot += Threads)
    values_out[first + slot] = staged[tile_type::origin(slot)];
}

template <class Code, class Value>
void sort_leaves(context& ctx, key_span<Code> keys, const Value* values, const u64* offsets,
                 std::size_t leaves, const sorted_pairs<Code>& out) {
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(sort_leaves_kernel<Code, Value, threads.value>,
               {leaves, threads.value, leaf_tile<Code, threads.value>::shared_bytes}, keys, values,
               offsets, out.codes.data(), typed<Value>(out.value_bytes.data()));
  });
}

template <class Code, class Value>
sorted_pairs<Code> sort_rows(context& ctx, key_span<Code> keys, column_view values,
                             const std::optional<key_sample>& sample) {
  const tuning& thresholds = ctx.thresholds();
  kernel_limits limits = limits_of(ctx);
  limits.bitmap_codes = 0;
  const Value* input = typed<Value>(values.bytes());
  if (keys.size <= smaller(thresholds.one_block_rows, limits.leaf_rows)) {
    ctx.note("one-block");
    sorted_pairs<Code> sorted{buffer<Code>(ctx, keys.size),
                              buffer<std::byte>(ctx, values.size_bytes()), values.type()};
    sort_leaves(ctx, keys, input, nullptr, 1, sorted);
    return sorted;
  }
  const auto leaves = sample && thresholds.even_split
                          ? plan_even_split(*sample, limits, leaf_deviations)
                          : std::nullopt;
  auto moved =
      leaves ? partition_evenly<Code, Value>(ctx, {keys, input}, *leaves, 0) : std::nullopt;
  if (!moved) {
    ctx.note("radix-sort");
    return radix_sort_pairs(ctx, keys, values);
  }
  sorted_pairs<Code> sorted{std::move(moved->codes), std::move(moved->values).into_bytes(),
                            values.type()};
  sort_leaves(ctx, sorted.keys(), typed<Value>(sorted.values().bytes()), moved->offsets.data(),
              moved->leaves().size, sorted);
  return sorted;
}

}  // namespace

template <class Code>
ordered_rows<Code>::ordered_rows(context& ctx, table_view rows, input_order order)
    : wide_keys_(widened::keys(ctx, rows.keys)), keys_(wide_keys_.view()), values_(rows.values) {
  if (order == input_order::sorted || keys_.size < 2) return;
  std::optional<key_sample> sample;
  if (keys_.size >= ctx.thresholds().probe_rows) sample = probe(ctx, keys_.view());
  if (sample && sample->ascending && !first_descent(ctx, keys_)) {
    ctx.note("already-sorted");
    return;
  }
  const widened wide_values = widened::values(ctx, rows.values);
  copy_ = with_word(rows.values.type(), [&]<class Value>(Value) {
    return sort_rows<Code, Value>(ctx, keys_, wide_values.view(), sample);
  });
  keys_ = copy_.keys();
  values_ = copy_.values();
}

template class ordered_rows<u32>;
template class ordered_rows<u64>;

}  // namespace kvtool::detail::gpu
