#include "cuda/sort_pairs.cuh"

#include "cuda/pair_leaf.cuh"
#include "cuda/plan/probe.cuh"

namespace kvtool::detail::gpu {
namespace {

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
  const auto size = static_cast<u32>(keys.size);
  tile_type tile;
  tile.load(keys);
  prefetch(values + first, size);
  tile.mark_cells();
  sort_pair_leaf(tile, keys, values + first, [&] {
#pragma unroll 4
    for (u32 slot = threadIdx.x; slot < size; slot += Threads)
      keys_out[first + slot] = tile_type::keys()[slot];
  });
  const auto* staged = reinterpret_cast<const Value*>(tile_type::keys());
#pragma unroll 4
  for (u32 slot = threadIdx.x; slot < size; slot += Threads)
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
  const Value* input = typed<Value>(values.bytes());
  if (keys.size <= one_block_rows(ctx)) {
    ctx.note("one-block");
    sorted_pairs<Code> sorted{buffer<Code>(ctx, keys.size),
                              buffer<std::byte>(ctx, values.size_bytes()), values.type()};
    sort_leaves(ctx, keys, input, nullptr, 1, sorted);
    return sorted;
  }
  auto moved = sample ? partition_pairs(ctx, keys, input, *sample) : std::nullopt;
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

probed_keys::probed_keys(context& ctx, column_view keys, input_order claim)
    : wide(widened::keys(ctx, keys)), order(claim) {
  if (order == input_order::sorted || keys.empty()) return;
  if (keys.size() >= ctx.thresholds().probe_rows) sample = probe(ctx, keys);
}

template <class Code>
ordered_rows<Code>::ordered_rows(context& ctx, probed_keys keys, column_view values,
                                 bool may_partition)
    : wide_keys_(std::move(keys.wide)), keys_(wide_keys_.view()), values_(values) {
  if (keys.order == input_order::sorted || keys_.size < 2) return;
  const std::optional<key_sample>& sample = keys.sample;
  if (sample && sample->ascending && !first_descent(ctx, keys_)) {
    ctx.note("already-sorted");
    return;
  }
  const widened wide_values = widened::values(ctx, values);
  copy_ = with_word(values.type(), [&]<class Value>(Value) {
    return sort_rows<Code, Value>(ctx, keys_, wide_values.view(),
                                  may_partition ? sample : std::nullopt);
  });
  keys_ = copy_.keys();
  values_ = copy_.values();
}

template class ordered_rows<u32>;
template class ordered_rows<u64>;

}  // namespace kvtool::detail::gpu
