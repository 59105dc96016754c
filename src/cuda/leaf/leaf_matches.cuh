// A table and its queries in one leaf. Each query's slot gets the complement of the first row of
// the table that has its key, or zero. No leaf waits for another, since no group gets a number.
#pragma once

#include "cuda/leaf/leaf_rows.cuh"

namespace kvtool::detail::gpu {

/// The examples hold each row's key. The codes have served, and their room takes each key's match.
template <class Code, u32 Threads>
__device__ __noinline__ void match_rows(leaf_rows<Code, Threads> source, u32 keys) {
  const u16* by_row = source.shared().numbers.examples;
  u32* matches = &shared_as<u32>();
  u32* rows = matches + Threads * tile_items;
  const auto* payload = reinterpret_cast<const u32*>(source.pass().tiles.payload);
  const u64 second_slot = source.round().second_slot;
  for (u32 key = threadIdx.x; key < keys; key += Threads) matches[key] = 0;
  source.for_rows_again([&](u32 row, u64 slot) {
    if (slot < second_slot) fetch(rows + row, payload + slot);
  });
  finish_fetches();
  source.for_rows_again([&](u32 row, u64 slot) {
    if (slot < second_slot) atomicMax(matches + by_row[row], ~rows[row]);
  });
  __syncthreads();
  std::byte* out = source.pass().slot_groups.bytes;
  source.for_rows_again([&](u32 row, u64 slot) {
    if (slot >= second_slot) store(out, slot, matches[by_row[row]]);
  });
}

template <class Code, u32 Threads>
__device__ __noinline__ void match_one_key(leaf_rows<Code, Threads> source) {
  const pass_layout& pass = source.pass();
  const leaf_round<Code>& key = source.round();
  u32 match = 0;
  if (pass.tiles.first_slot(key.place.span.first_tile) < key.second_slot) {
    source.for_batches(
        [&](u32, u64 slot) {
          if (slot < key.second_slot) match = larger(match, ~load<u32>(pass.tiles.payload, slot));
        },
        [](u32) {});
  }
  __syncthreads();
  match = block_range<Threads>(code_range<u32>{match, match}).high;
  if (key.narrowed) {
    source.for_narrowed([&](u64, u64 slot) { pass.slot_groups.put(slot, match); });
  } else if (threadIdx.x == 0) {
    atomic_max(
        pass.bucket_groups + pass.first_bucket(key.place.segment) + key.place.span.first_bucket,
        match);
  }
}

}  // namespace kvtool::detail::gpu
