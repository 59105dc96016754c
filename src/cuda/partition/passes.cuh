// The two partition passes. A block loads a tile, classifies its rows, lays out the buckets, and
// writes the tile in their order. The first reads the input, and the second gathers its tiles from
// the buckets of the first.
#pragma once

#include "cuda/leaf/block_sort.cuh"
#include "cuda/partition/layout.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
class tile_pass {
  static constexpr u32 most_buckets = buckets_per_thread * Threads;
  static constexpr u32 batch = 4;

 public:
  struct alignas(16) storage {
    /// The tile's codes in the order they came, and later its payloads and its marks.
    u64 words[Threads * tile_items];
    search_tree<Code, most_buckets> tree;
    /// Each bucket's tally, then the tally of those before it.
    u32 tallies[most_buckets];
    /// The row that goes to each slot.
    u16 rows[Threads * tile_items];
    typename piece_list<Threads>::storage pieces;
  };

  __device__ static storage& shared() { return shared_as<storage>(); }
  template <class T>
  __device__ static T* staged() {
    return reinterpret_cast<T*>(shared().words);
  }

  __device__ tile_pass(u32 size, const Code* splitters, u32 buckets)
      : size_(size), buckets_(buckets), depth_(bit_width(buckets - 1)) {
    for (u32 bucket = threadIdx.x; bucket < 1U << depth_; bucket += Threads)
      shared().tree.set(bucket, depth_, splitters[smaller(bucket, buckets - 1)]);
    reinterpret_cast<uint2*>(shared().tallies)[threadIdx.x] = {0, 0};
  }

  /// Writes the staged codes as tile `tile` of `out`.
  __device__ void write_codes(const tile_set& out, u32 tile) {
    __syncthreads();
    classify();
    const u32 between = lay_out(out.starts(tile));
    write_staged(reinterpret_cast<Code*>(out.codes) + out.first_slot(tile), between);
  }

  /// Writes the first `slots` slots.
  template <class T>
  __device__ static void write_staged(T* out, u32 slots) {
#pragma unroll 4
    for (u32 slot = threadIdx.x; slot < slots; slot += Threads)
      out[slot] = staged<T>()[shared().rows[slot]];
  }

  /// Says where each row went. See `copy_mark`.
  __device__ void write_marks(u16* out) const {
    for_items<Threads>(size_,
                       [&](u32 item, u32 row) { out[row] = static_cast<u16>(places_[item]); });
  }

 private:
  /// Leaves each row's bucket in the high half of its place, and in the low its turn there.
  __device__ void classify() {
    for_batches<Threads, batch>(size_, [&](u32 first) {
      Code codes[batch];
      u32 buckets[batch];
      bool copies[batch];
#pragma unroll
      for (u32 i = 0; i < batch; ++i)
        codes[i] = staged<Code>()[smaller((first + i) * Threads + threadIdx.x, size_ - 1)];
      shared().tree.find(codes, depth_, buckets);
#pragma unroll
      for (u32 i = 0; i < batch; ++i) copies[i] = shared().tree.splitters[buckets[i]] == codes[i];
#pragma unroll
      for (u32 i = 0; i < batch; ++i) {
        if ((first + i) * Threads + threadIdx.x >= size_) continue;
        const tile_tally earlier{
            atomicAdd(&shared().tallies[buckets[i]], copies[i] ? tile_tally::one_copy : 1)};
        places_[first + i] =
            buckets[i] << 16 | (copies[i] ? copy_mark | earlier.copies() : earlier.between());
      }
    });
    __syncthreads();
  }

  /// Gives each row its slot, and turns its place into its mark. Returns the rows between
  /// splitters.
  __device__ u32 lay_out(tile_tally* table) {
    uint2& mine = reinterpret_cast<uint2*>(shared().tallies)[threadIdx.x];
    const prefix<u32> sums = block_prefix_sum<Threads>(mine.x + mine.y);
    mine = {sums.before, sums.before + mine.x};
    __syncthreads();
    for (u32 bucket = threadIdx.x; bucket <= buckets_; bucket += Threads)
      table[bucket] = {bucket < buckets_ ? shared().tallies[bucket] : sums.total};
    const u32 between = tile_tally{sums.total}.between();
    for_items<Threads>(size_, [&](u32 item, u32 row) {
      const u32 bucket = places_[item] >> 16;
      const bool copy = (places_[item] & copy_mark) != 0;
      const tile_tally start{shared().tallies[bucket]};
      const u32 slot =
          (copy ? between + start.copies() : start.between()) + places_[item] % copy_mark;
      shared().rows[slot] = static_cast<u16>(row);
      places_[item] = copy ? copy_mark | bucket : slot;
    });
    __syncthreads();
    return between;
  }

  u32 size_;
  u32 buckets_;
  u32 depth_;
  u32 places_[tile_items];
};

/// The rows of the input that a tile of the first pass takes.
struct input_tile {
  template <class Code>
  __device__ input_tile(const key_lists<Code>& input, const partition_layout<Code>& layout,
                        u32 tile)
      : second_list(tile >= layout.first_list_tiles),
        first(layout.first.first_slot(second_list ? tile - layout.first_list_tiles : tile)) {
    const u64 rows = second_list ? input.rows[1]() : input.rows[0]();
    size = static_cast<u32>(smaller<u64>(larger(rows, first) - first, layout.first.tile_rows));
  }

  bool second_list;
  u64 first;
  u32 size;
};

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads,
                             1024 / Threads) void first_pass_kernel(key_lists<Code> input,
                                                                    partition_layout<Code> layout) {
  follow_previous_kernel();
  using pass_type = tile_pass<Code, Threads>;
  const u32 tile = blockIdx.x;
  const input_tile rows(input, layout, tile);
  const Code* keys = (rows.second_list ? input.keys[1] : input.keys[0]) + rows.first;
  Code loaded[tile_items] = {};
  for_items<Threads>(rows.size, [&](u32 item, u32 row) { loaded[item] = load_once(keys + row); });
  pass_type pass(rows.size, layout.bucket_splitters, layout.buckets);
  input.codec.encode_all(loaded);
  for_items<Threads>(rows.size, [&](u32 item, u32 row) {
    pass_type::template staged<Code>()[row] = loaded[item];
  });
  if (input.payload != nullptr)
    prefetch(input.payload + rows.first * layout.payload_width, rows.size * layout.payload_width);

  pass.write_codes(layout.first, tile);
  if (layout.first_marks != nullptr) pass.write_marks(layout.first_marks + rows.first);
  if (layout.payload_width == 0) return;
  with_width(layout.payload_width, [&]<class Word>(Word) {
    Word* out = reinterpret_cast<Word*>(layout.first.payload) + layout.first.first_slot(tile);
    if (input.payload == nullptr) {
      const u64 first = rows.first + (rows.second_list ? input.rows[0].most : 0);
      for (u32 slot = threadIdx.x; slot < rows.size; slot += Threads)
        out[slot] = static_cast<Word>(first + pass_type::shared().rows[slot]);
      return;
    }
    __syncthreads();
    const Word* values = reinterpret_cast<const Word*>(input.payload) + rows.first;
    for (u32 row = threadIdx.x; row < rows.size; row += Threads)
      fetch(pass_type::template staged<Word>() + row, values + row);
    finish_fetches();
    __syncthreads();
    pass_type::write_staged(out, rows.size);
  });
}

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void second_pass_kernel(
    const __grid_constant__ partition_layout<Code> layout) {
  follow_previous_kernel();
  using pass_type = tile_pass<Code, Threads>;
  const u32 tile = blockIdx.x;
  const tile_place place = layout.second_tiles[tile];
  if (tile >= layout.size->second_tiles || place.rows == 0) return;
  const piece_list<Threads> pieces(pass_type::shared().pieces, layout.first, place.span);
  pieces.for_rows(place.skip, place.rows, [&](u32 row, u64 slot) {
    fetch(pass_type::template staged<Code>() + row,
          reinterpret_cast<const Code*>(layout.first.codes) + slot);
  });
  pass_type pass(place.rows, layout.leaf_splitters + place.first_leaf, place.leaves);
  finish_fetches();
  pass.write_codes(layout.second, tile);

  if (layout.payload_width != 0) {
    with_width(layout.payload_width, [&]<class Word>(Word) {
      __syncthreads();
      pieces.for_rows_again(place.skip, place.rows, [&](u32 row, u64 slot) {
        fetch(pass_type::template staged<Word>() + row,
              reinterpret_cast<const Word*>(layout.first.payload) + slot);
      });
      finish_fetches();
      __syncthreads();
      pass_type::write_staged(
          reinterpret_cast<Word*>(layout.second.payload) + layout.second.first_slot(tile),
          place.rows);
    });
  }
  if (!layout.second_entries.wanted()) return;
  u16* marks = pass_type::template staged<u16>();
  __syncthreads();
  pass.write_marks(marks);
  __syncthreads();
  const u64 own_entries = layout.second.first_slot(tile);
  const u64 splitter_entries = layout.splitter_entries + place.first_leaf - copy_mark;
  pieces.for_rows_again(place.skip, place.rows, [&](u32 row, u64 slot) {
    const u32 mark = marks[row];
    layout.second_entries.put(slot, (mark < copy_mark ? own_entries : splitter_entries) + mark);
  });
}

}  // namespace kvtool::detail::gpu
