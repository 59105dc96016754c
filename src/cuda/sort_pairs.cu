#include "cuda/sort_pairs.cuh"

#include "cuda/leaf_tile.cuh"
#include "cuda/partition.cuh"
#include "cuda/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Pairs have no route for oversized leaves, so the plan must make them very unlikely.
constexpr double leaf_deviations = 5.5;

/// After a merge sort of the keys alone, each row finds its key and queues with its twins.
template <class Code, u32 Threads>
__device__ void place_by_search(leaf_tile<Code, Threads>& tile, key_span<Code> source,
                                u32 (&places)[leaf_items]) {
  tile.merge_sort();
  tile.load(source);
#pragma unroll
  for (u32 i = 0; i < leaf_items; ++i) {
    if (!tile.holds(i)) continue;
    const u32 first =
        partition_point(0U, tile.size, [&](u32 slot) { return tile.keys()[slot] < tile.codes[i]; });
    places[i] = first + atomicAdd(&tile.table()[first], 1);
  }
  __syncthreads();  // The output may be the input, which every thread must have read.
}

/// Without offsets, all the rows are one leaf. The output may be the input.
template <class Code, class Value, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void sort_leaves_kernel(
    key_span<Code> keys, const Value* values, const u64* offsets, Code* keys_out, Value* values_out) {
  const u64 first = offsets != nullptr ? offsets[blockIdx.x] : 0;
  if (offsets != nullptr) keys.size = offsets[blockIdx.x + 1] - first;
  if (keys.size == 0) return;
  keys.data += first;
  prefetch(reinterpret_cast<const std::byte*>(values + first), keys.size * sizeof(Value));

  leaf_tile<Code, Threads> tile;
  tile.load(keys);
  u32 places[leaf_items];
  if (tile.place(places) == decltype(tile)::placement::too_uneven) {
    place_by_search(tile, keys, places);
  } else {
    tile.store_at(places);
  }

  Value mine[leaf_items];
#pragma unroll
  for (u32 i = 0; i < leaf_items; ++i) {
    if (tile.holds(i)) mine[i] = values[first + i * Threads + threadIdx.x];
  }
  for (u32 row = threadIdx.x; row < tile.size; row += Threads) keys_out[first + row] = tile.keys()[row];
  __syncthreads();  // The values take over the keys' shared memory.
  auto* staged = reinterpret_cast<Value*>(dynamic_shared());
#pragma unroll
  for (u32 i = 0; i < leaf_items; ++i) {
    if (tile.holds(i)) staged[places[i]] = mine[i];
  }
  __syncthreads();
  for (u32 row = threadIdx.x; row < tile.size; row += Threads) values_out[first + row] = staged[row];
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
  const auto leaves = sample && keys.size >= thresholds.partition_rows
                          ? plan_even_split(*sample, limits, leaf_deviations)
                          : std::nullopt;
  auto moved = leaves ? partition_evenly<Code, Value>(ctx, {keys, input}, *leaves, 0) : std::nullopt;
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
