// The partition pass. A block loads a tile, classifies its rows, lays out the buckets, and writes
// the tile in their order. The first pass reads the input, and a later one gathers its tiles from
// the buckets of the one before.
#pragma once

#include "cuda/block/search_tree.cuh"
#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
class tile_pass {
  static constexpr u32 most_buckets = buckets_per_thread * Threads;
  static_assert(buckets_per_thread == 2);

 public:
  struct alignas(16) storage {
    /// Each bucket's rows, then the tally up to its end.
    u32 tallies[most_buckets];
    /// Each bucket's first slot, with `copy_mark` if it has one key.
    u16 starts[most_buckets];
    typename piece_list<Threads>::storage pieces;
    /// Kept here, since registers are short while the codes are in them.
    tile_place place;
    alignas(16) search_tree<Code, most_buckets> tree;
  };

  /// The tile is staged behind the storage, first its codes and then its payloads.
  static constexpr std::size_t shared_bytes(u32 payload_width) {
    return sizeof(storage) +
           Threads * tile_items * larger<std::size_t>(sizeof(Code), payload_width);
  }
  __device__ static storage& shared() { return shared_as<storage>(); }

  __device__ tile_pass(const pass_layout& pass, u32 segment, u32 tile, u32 size)
      : pass_(pass), segment_(segment), tile_(tile), size_(size) {}

  /// Leaves the codes staged in their buckets' order.
  __device__ void stage_codes(const Code (&codes)[tile_items]) {
    classify(codes);
    take_turns();
    lay_out();
    u16* marks = pass_.marks + pass_.tiles.first_slot(tile_);
    for_items<Threads>(
        size_, [&](u32 item) -> u32 { return shared().starts[places_[item] >> 16]; },
        [&](u32 item, u32 start) {
          const u32 slot = (start + places_[item]) % copy_mark;
          const u32 mark = start >= copy_mark ? copy_mark | places_[item] >> 16 : slot;
          places_[item] = slot;
          if (has_item<Threads>(item, size_)) staged<Code>()[slot] = codes[item];
          if (has_item<Threads>(item, pass_.marks != nullptr ? size_ : 0))
            item_of<Threads>(marks, item) = static_cast<u16>(mark);
        });
  }

  template <class Word>
  __device__ void stage_payloads(const Word (&payloads)[tile_items]) const {
    for_items<Threads>(size_, [&](u32 item) {
      if (has_item<Threads>(item, size_)) staged<Word>()[places_[item]] = payloads[item];
    });
  }

  // These start with a barrier.
  __device__ void write_codes() const {
    __syncthreads();
    write_slots<Code>(pass_.tiles.codes, 0, total_.kept());
  }
  template <class Word>
  __device__ void write_payloads() const {
    __syncthreads();
    write_slots<Word>(pass_.tiles.payload, 0, total_.kept());
    if (const u32 end = pass_.tiles.tile_slots; total_.copies() != 0)
      write_slots<Word>(pass_.tiles.payload, end - total_.copies(), end);
  }

 private:
  template <class T>
  __device__ static T* staged() {
    return reinterpret_cast<T*>(dynamic_shared() + sizeof(storage));
  }

  /// It writes whole words of 16 bytes.
  template <class T>
  __device__ void write_slots(std::byte* column, u32 first, u32 end) const {
    constexpr u32 per_word = sizeof(uint4) / sizeof(T);
    auto* out = reinterpret_cast<uint4*>(column + pass_.tiles.first_slot(tile_) * sizeof(T));
#pragma unroll 2
    for (u32 word = first / per_word + threadIdx.x; word * per_word < end; word += Threads)
      out[word] = staged<uint4>()[word];
  }

  /// Leaves each row's bucket in its place. Contains a barrier.
  __device__ void classify(const Code (&codes)[tile_items]) {
    const segment_plan& plan = pass_.segments[segment_];
    buckets_ = plan.span.end_bucket;
    one_key_ = 0;
    reinterpret_cast<uint2*>(shared().tallies)[threadIdx.x] = {0, 0};
    if (plan.even) {
      equal_parts<Code> cells;
      cells.low = static_cast<Code>(plan.cells.low);
      cells.high = static_cast<Code>(plan.cells.high);
      cells.shift = plan.cells.shift;
      cells.scale = plan.cells.scale;
      __syncthreads();
      for_items<Threads>(size_, [&](u32 item) { places_[item] = cells(codes[item]); });
      return;
    }
    const u32 depth = bit_width(buckets_ - 1);
    const u64 first = pass_.first_bucket(segment_);
#pragma unroll
    for (u32 i = 0; i < buckets_per_thread; ++i) {
      const u32 bucket = buckets_per_thread * threadIdx.x + i;
      if (bucket >= 1U << depth) break;
      const u64 at = first + smaller(bucket, buckets_ - 1);
      shared().tree.set(bucket, depth, static_cast<Code>(pass_.splitters[at]));
      if (pass_.has_one_key[at]) one_key_ |= 1U << i;
    }
    __syncthreads();
    for_batches<Threads>(size_, [&](u32 item) {
      shared().tree.template find<batch_items>(codes + item, depth, places_ + item);
    });
  }

  /// Moves each row's bucket to the high half of its place, and puts its turn there in the low.
  /// Ends with a barrier.
  __device__ void take_turns() {
    if (warp_has_rows(size_) && lanes_like_first(places_[0]) > warp_lanes * 3 / 4) {
      for_items<Threads>(size_, [&](u32 item) {
        places_[item] = places_[item] << 16 | take_turn_together(shared().tallies, places_[item],
                                                                 has_item<Threads>(item, size_));
      });
    } else {
      // A row past the end adds nothing to a counter that no other lane has, which saves a branch.
      for_items<Threads>(size_, [&](u32 item) {
        const bool has = has_item<Threads>(item, size_);
        places_[item] = places_[item] << 16 |
                        atomicAdd(shared().tallies + (has ? places_[item] : lane()), has ? 1 : 0);
      });
    }
    __syncthreads();
  }

  /// Finds where the buckets start, and tells the table and the segment. Contains barriers.
  __device__ void lay_out() {
    uint2& own = reinterpret_cast<uint2*>(shared().tallies)[threadIdx.x];
    const uint2 sizes{own.x << one_key_ % 2 * 16, own.y << one_key_ / 2 * 16};
    const prefix<u32> sums = block_prefix_sum<Threads>(sizes.x + sizes.y);
    const uint2 ends{sums.before + sizes.x, sums.before + sizes.x + sizes.y};
    const auto start = [&](u32 before, u32 through, u32 one_key) {
      return one_key != 0 ? copy_mark | (pass_.tiles.tile_slots - tile_tally{through}.copies())
                          : tile_tally{before}.kept();
    };
    own = ends;
    reinterpret_cast<u32*>(shared().starts)[threadIdx.x] =
        start(sums.before, ends.x, one_key_ % 2) | start(ends.x, ends.y, one_key_ / 2) << 16;
    total_ = {sums.total};
    __syncthreads();
    if (threadIdx.x == 0) {
      pass_.tiles.before(tile_, 0) = {0};
      if (pass_.marks != nullptr) pass_.kept_slots[tile_] = total_.kept();
    }
    for (u32 bucket = threadIdx.x; bucket < buckets_; bucket += Threads) {
      const tile_tally end{shared().tallies[bucket]};
      pass_.tiles.before(tile_, bucket + 1) = end;
      atomic_add(pass_.bounds_of(segment_) + bucket + 1, end.kept() + end.copies());
    }
  }

  const pass_layout& pass_;
  u32 segment_;
  u32 tile_;
  u32 size_;
  u32 buckets_;
  /// A bit for each of this thread's buckets.
  u32 one_key_;
  tile_tally total_;
  /// In the end, each row's slot.
  u32 places_[tile_items] = {};
};

/// Moves one tile. `load(column, items)` reads this thread's rows from a column of the source.
template <class Code, u32 Threads, class LoadCodes, class LoadPayloads>
__device__ void move_tile(tile_pass<Code, Threads> pass, u32 payload_width, LoadCodes load_codes,
                          LoadPayloads load_payloads) {
  Code codes[tile_items] = {};
  load_codes(codes);
  pass.stage_codes(codes);
  if (payload_width == 0) return pass.write_codes();
  with_width(payload_width, [&]<class Word>(Word) {
    Word payloads[tile_items] = {};
    load_payloads(payloads);
    pass.write_codes();
    __syncthreads();
    pass.stage_payloads(payloads);
    pass.template write_payloads<Word>();
  });
}

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void first_pass_kernel(
    const __grid_constant__ key_lists<Code> input,
    const __grid_constant__ partition_layout layout) {
  const pass_layout& pass = layout.passes[0];
  // A block that is sure of its tile reads its keys while the plan is made.
  if (pass.shape.tiles > gridDim.x || layout.in_place.state != nullptr) follow_previous_kernel();
  if (layout.is_needless()) return;
  for_tiles(layout.tiles_of(0), pass.tickets, [&](u32 tile) {
    const input_tile rows(input.rows, layout, tile);
    const u32 width = layout.payload_width_of(rows.second_list);
    const std::byte* payload = input.payloads[rows.second_list ? 1 : 0];
    const auto load = [&](const auto* column, auto& items) {
      for_items<Threads>(rows.size, [&](u32 item) {
        if (has_item<Threads>(item, rows.size))
          items[item] = load_once(&item_of<Threads>(column + rows.first, item));
      });
    };
    move_tile<Code, Threads>(
        {pass, 0, tile, rows.size}, width,
        [&](Code(&codes)[tile_items]) {
          load(input.keys[rows.second_list ? 1 : 0], codes);
          if (payload != nullptr) prefetch(payload + rows.first * width, rows.size * width);
          input.codec.encode_all(codes);
          follow_previous_kernel();
        },
        [&]<class Word>(Word(&payloads)[tile_items]) {
          if (payload != nullptr) return load(reinterpret_cast<const Word*>(payload), payloads);
          const u64 first = rows.first + (rows.second_list ? input.rows[0].most : 0);
          for_items<Threads>(rows.size, [&](u32 item) {
            payloads[item] =
                static_cast<Word>(first + first_row_of_thread()) + item_offset<Threads>(item);
          });
        });
  });
}

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void next_pass_kernel(
    const __grid_constant__ partition_layout layout, const __grid_constant__ pass_layout pass,
    const __grid_constant__ tile_set from, u32 number) {
  follow_previous_kernel();
  if (layout.is_needless()) return;
  for_tiles(layout.tiles_of(number), pass.tickets, [&](u32 tile) {
    auto& shared = tile_pass<Code, Threads>::shared();
    const auto load = [&]<class Word>(const tile_place& place, const std::byte* column,
                                      Word(&items)[tile_items], bool again) {
      piece_list<Threads>(shared.pieces, from, place.span)
          .for_listings(place.skip, place.rows, again, [&](const auto& listed) {
            const Word* first = reinterpret_cast<const Word*>(column) + listed.first_slot;
            for_items<Threads>(
                listed.first + listed.size, [&](u32 item) { return listed.offset_of(item); },
                [&](u32 item, u32 offset) {
                  if (listed.has(item)) items[item] = first[offset];
                });
            if (!again) listed.prefetch(from.payload, layout.payload_width_of(place.second_list));
          });
    };
    const tile_place place = pass.places[tile];
    if (threadIdx.x == 0) shared.place = place;
    move_tile<Code, Threads>(
        {pass, place.segment, tile, place.rows}, layout.payload_width_of(place.second_list),
        [&](Code(&codes)[tile_items]) { load(place, from.codes, codes, false); },
        [&](auto& payloads) { load(shared.place, from.payload, payloads, true); });
  });
}

}  // namespace kvtool::detail::gpu
