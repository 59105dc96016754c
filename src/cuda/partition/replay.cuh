// The inverse. Once the leaves have told each slot its group, the passes are undone from the last
// to the first: each tile hands its rows' groups back to where it took the rows from.
#pragma once

#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

/// The groups of a tile's slots follow it.
template <u32 Threads>
struct alignas(16) replay_storage {
  u16 marks[Threads * tile_items];
  typename piece_list<Threads>::storage pieces;
};

/// Starts to copy whole words of 16 bytes.
template <u32 Threads, class T>
__device__ void fetch_words(T* shared, const T* global, u32 size) {
  for (u32 word = threadIdx.x; word * sizeof(uint4) < size * sizeof(T); word += Threads)
    fetch(reinterpret_cast<uint4*>(shared) + word, reinterpret_cast<const uint4*>(global) + word);
}

/// `out` is the inverse for the first pass, and otherwise the groups of the slots of the one
/// before.
template <class Group, u32 Threads>
__global__ __launch_bounds__(Threads, 1536 / Threads) void replay_kernel(
    const __grid_constant__ partition_layout layout, row_count rows, row_count more_rows,
    u32 number, index_column out) {
  follow_previous_kernel();
  if (layout.is_needless()) return;
  auto& shared = shared_as<replay_storage<Threads>>();
  auto* groups = reinterpret_cast<Group*>(dynamic_shared() + sizeof(shared));
  const pass_layout& pass = layout.passes[number];
  for_tiles(layout.tiles_of(number), pass.tickets + 1, [&](u32 tile) {
    const input_tile input({rows, more_rows}, layout, tile);
    const tile_place place =
        number == 0 ? tile_place{{}, 0, input.size, 0, input.second_list} : pass.places[tile];
    if (layout.matches && !place.second_list) return __syncthreads();
    const u64 first = pass.tiles.first_slot(tile);
    const u32 kept = pass.kept_slots[tile];
    fetch_words<Threads>(shared.marks, pass.marks + first, place.rows);
    fetch_words<Threads>(groups, reinterpret_cast<const Group*>(pass.slot_groups.bytes) + first,
                         kept);
    const u64* bucket_groups = pass.bucket_groups + pass.first_bucket(place.segment);
    const auto group_of = [&](u32 row) -> u64 {
      const u32 mark = shared.marks[row];
      return mark < copy_mark ? groups[mark] : bucket_groups[mark - copy_mark];
    };
    if (number == 0) {
      finish_fetches();
      return with_width(out.width, [&]<class Word>(Word) {
        Word* inverse = reinterpret_cast<Word*>(out.bytes) + input.first;
        for_items<Threads>(
            place.rows,
            [&](u32 item) { return group_of(smaller(row_of_item<Threads>(item), place.rows - 1)); },
            [&](u32 item, u64 group) {
              if (has_item<Threads>(item, place.rows))
                item_of<Threads>(inverse, item) = static_cast<Word>(group);
            });
      });
    }
    piece_list<Threads>(shared.pieces, layout.passes[number - 1].tiles, place.span)
        .for_listings(place.skip, place.rows, false, [&](const auto& listed) {
          finish_fetches();
          listed.for_rows([&](u32 row, u64 slot) {
            store(out.bytes, slot, static_cast<Group>(group_of(row)));
          });
        });
  });
}

}  // namespace kvtool::detail::gpu
