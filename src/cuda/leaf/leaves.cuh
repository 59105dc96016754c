// The leaves. A block gathers one, numbers its rows, learns from a look-back how many groups came
// before, and writes what was asked for: keys, counts, offsets, rows' groups, and the payloads in
// key order or their folds.
#pragma once

#include "cuda/leaf/group_writer.cuh"
#include "cuda/leaf/leaf_folds.cuh"
#include "cuda/leaf/leaf_matches.cuh"

namespace kvtool::detail::gpu {

/// One block's work on one leaf, or on one part of it.
template <class Code, u32 Threads>
class leaf_job {
  using numbering = row_numbers<Code, Threads>;
  using source_type = leaf_rows<Code, Threads>;

 public:
  __device__ leaf_job(const partition_layout& layout, const leaf_outputs<Code>& out, u32 leaf)
      : layout_(layout), out_(out), leaf_(leaf) {}

  /// Thread 0 calls `unblocked(groups up to here)` once no later leaf waits for this one.
  template <class Unblocked>
  __device__ void run(const leaf_place& place, Unblocked unblocked) const {
    const tile_chain& chain = layout_.group_numbers;
    gather(place);
    for (bool first = true;; first = false) {
      if (!round().place.one_key && (round().narrowed || round().rows > layout_.leaf.most_rows))
        source().narrow();
      const bool last = !round().narrowed || round().range.high == round().end;
      const bool one_key = round().place.one_key || round().rows > layout_.leaf.most_rows;
      // A later part of a frequent key belongs to the group that the first has counted.
      const bool continues = round().place.one_key && round().place.part != 0;
      numbering numbers(source_type::shared().numbers);
      numbers.number(one_key ? 0 : static_cast<u32>(round().rows));
      const u32 groups = one_key && !continues && round().rows != 0 ? 1 : numbers.keys();
      if (first && last) chain.publish(leaf_, groups);
      if (needs_counts()) numbers.count(layout_.payload_width != 0);
      const u64 group =
          first && !layout_.matches ? chain.block_rows_before<Threads>(leaf_) : round().group;
      if (last) {
        chain.publish_through(leaf_, group + groups);
        if (threadIdx.x == 0) unblocked(group + groups);
      }
      if (layout_.matches) {
        if (round().rows != 0) write_matches(numbers);
      } else if (numbers.size() != 0) {
        write_groups(numbers, group);
      } else if (round().rows != 0) {
        write_one_key(layout_, out_, leaf_, continues ? group - 1 : group, groups);
      }
      if (last) return;
      __syncthreads();
      if (threadIdx.x == 0) round().group = group + groups;
    }
  }

 private:
  __device__ static leaf_round<Code>& round() { return source_type::round(); }
  [[nodiscard]] __device__ source_type source() const { return source_type(layout_); }

  [[nodiscard]] __device__ bool needs_counts() const {
    return out_.counts.wanted() || out_.offsets != nullptr || layout_.payload_width_of(true) != 0;
  }

  /// Sets the first round, and brings its codes to shared memory without waiting to learn whether
  /// they all fit. Ends with a barrier.
  __device__ void gather(leaf_place place) const {
    const pass_layout& pass = layout_.passes[place.pass];
    const u64 position = pass.bounds_of(place.segment)[place.span.first_bucket];
    const u64 end = pass.bounds_of(place.segment)[place.span.end_bucket];
    const u64 second_slot = pass.tiles.first_slot(pass.segments[place.segment].second_tile);
    if (place.one_key) {
      // Its parts share its tiles.
      const u64 tiles = place.span.end_tile - place.span.first_tile;
      place.span.end_tile =
          place.span.first_tile + static_cast<u32>(tiles * (place.part + 1) / place.parts);
      place.span.first_tile += static_cast<u32>(tiles * place.part / place.parts);
    } else {
      auto& shared = source_type::shared();
      piece_list<Threads>(shared.pieces, pass.tiles, place.span)
          .for_listings(0, layout_.leaf.most_rows, false, [&](const auto& listed) {
            const Code* codes = reinterpret_cast<const Code*>(pass.tiles.codes) + listed.first_slot;
            for_items<Threads>(
                listed.first + listed.size, [&](u32 item) { return listed.offset_of(item); },
                [&](u32 item, u32 offset) {
                  if (listed.has(item))
                    fetch(&item_of<Threads>(numbering(shared.numbers).codes(), item),
                          codes + offset);
                });
            listed.prefetch(pass.tiles.payload, layout_.payload_width_of(true));
          });
    }
    if (threadIdx.x == 0) round() = {place, position, end - position, second_slot, 0, false, {}, 0};
    finish_fetches();
  }

  /// The examples have served, and their room takes a number for each row. Starts with a barrier.
  template <class NumberOf>
  __device__ static void note_rows(const numbering& numbers, NumberOf number_of) {
    __syncthreads();
    for_items<Threads>(numbers.size(), number_of, [&](u32 item, u32 number) {
      item_of<Threads>(source_type::shared().numbers.examples, item) = static_cast<u16>(number);
    });
  }

  __device__ void write_matches(const numbering& numbers) const {
    if (numbers.size() == 0) return match_one_key(source());
    note_rows(numbers, [&](u32 item) { return numbers.key_of(item); });
    match_rows(source(), numbers.keys());
  }

  __device__ void write_groups(const numbering& numbers, u64 first) const {
    out_.template put<Threads>(
        first, numbers.keys(), round().position, [&](u32 key) { return numbers.code_of(key); },
        [&](u32 key) { return numbers.start_of(key); });
    const u16* by_row = source_type::shared().numbers.examples;
    if (const index_column groups = source().pass().slot_groups; groups.wanted()) {
      note_rows(numbers, [&](u32 item) { return numbers.key_of(item); });
      source().for_rows_again([&](u32 row, u64 slot) { groups.put(slot, first + by_row[row]); });
    }
    const u32 width = layout_.payload_width;
    if (width == 0) return;
    note_rows(numbers, [&](u32 item) { return numbers.position_of(item); });
    const std::byte* payload = source().pass().tiles.payload;
    const bool subtracts = out_.fold.subtracts();
    source().for_rows_again([&](u32 row, u64 slot) {
      fetch_bits(dynamic_shared(), by_row[row], payload, slot, width);
      if (subtracts) staged_sides<Threads>()[by_row[row]] = slot >= round().second_slot;
    });
    finish_fetches();
    if (!out_.fold.wanted())
      return write_staged(out_.sorted, width, round().position, numbers.size());
    const u16* starts = numbers.keys() == numbers.size()
                            ? nullptr
                            : numbering::starts(source_type::shared().numbers);
    if (const u32 groups = out_.with_room(first, numbers.keys()); groups != 0) {
      out_.fold.visit([&](const auto& fold) {
        fold_staged_groups<Threads>(fold, starts, groups, first, out_.outcome);
      });
    }
  }

  __device__ static void write_staged(std::byte* sorted, u32 width, u64 position, u32 rows) {
    with_width(width, [&]<class Word>(Word) {
#pragma unroll 2
      for (u32 row = threadIdx.x; row < rows; row += Threads)
        store(sorted, position + row, load<Word>(dynamic_shared(), row));
    });
  }

  /// `groups` is 1 in the part that writes the key, and otherwise 0.
  __device__ __noinline__ static void write_one_key(const partition_layout& layout,
                                                    const leaf_outputs<Code>& out, u32 leaf,
                                                    u64 group, u32 groups) {
    const source_type source(layout);
    const pass_layout& pass = source.pass();
    const leaf_round<Code>& key = round();
    const u64 bucket = pass.first_bucket(key.place.segment) + key.place.span.first_bucket;
    out.template put<Threads>(
        group, groups, key.position,
        [&](u32) {
          return key.narrowed ? key.range.low : static_cast<Code>(pass.splitters[bucket]);
        },
        [&](u32 end) { return end * key.rows; });
    if (pass.marks != nullptr && key.narrowed) {
      source.for_narrowed([&](u64, u64 slot) { pass.slot_groups.put(slot, group); });
    } else if (pass.marks != nullptr && threadIdx.x < groups) {
      pass.bucket_groups[bucket] = group;
    }
    const u32 width = layout.payload_width;
    if (width == 0) return;
    const u32 first_part = leaf - key.place.part;
    u64* progress = &layout.leaves[first_part].progress;
    if (out.fold.wanted()) {
      if (group >= out.capacity) return;
      return out.fold.visit([&](const auto& fold) {
        fold_one_key(fold, source, width, group, progress, out.fold.partials + first_part,
                     out.outcome);
      });
    }
    __shared__ u64 claimed;
    u64 placed = 0;
    source.for_batches(
        [&](u32 row, u64 slot) {
          fetch_bits(dynamic_shared(), row, pass.tiles.payload, slot, width);
        },
        [&](u32 rows) {
          if (threadIdx.x == 0) claimed = key.narrowed ? placed : atomic_add(progress, rows);
          finish_fetches();
          write_staged(out.sorted, width, key.position + claimed, rows);
          placed += rows;
        });
  }

  const partition_layout& layout_;
  const leaf_outputs<Code>& out_;
  u32 leaf_;
};

/// Blocks may start in any order, so each takes its leaves by ticket: every earlier leaf is then in
/// the hands of a block that runs.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void leaves_kernel(
    const __grid_constant__ partition_layout layout,
    const __grid_constant__ leaf_outputs<Code> out) {
  // The first plan has cleared the tickets and, if they are not joined, placed the leaves.
  if (layout.is_needless()) return follow_previous_kernel();
  u32 ticket = threadIdx.x == 0 ? layout.group_numbers.take_ticket() : 0;
  __shared__ leaf_place place;
  __shared__ u32 next;
  if (threadIdx.x == 0 && !layout.leaf.joined && ticket < layout.leaf.count)
    place = layout.leaves[ticket];
  follow_previous_kernel();
  const auto finish = [&](u64 groups) {
    out.outcome.set_rows(groups);
    if (out.offsets != nullptr) out.offsets[groups] = out.lists[0]() + out.lists[1]();
  };
  const auto leaves = static_cast<u32>(layout.leaf.joined ? layout.leaf_numbers.outcome()->rows
                                                          : layout.leaf.count);
  if (leaves == 0 && grid_thread() == 0) finish(0);
  for (bool placed = !layout.leaf.joined;; placed = false) {
    if (threadIdx.x == 0) next = ticket;
    __syncthreads();
    const u32 leaf = next;
    if (leaf >= leaves) return;
    // Later leaves wait for a ticket's holder, so it is taken early only if little is left to do.
    const auto take_ticket = [&] {
      ticket = leaves > gridDim.x ? layout.group_numbers.take_ticket() : leaves;
    };
    leaf_job<Code, Threads>(layout, out, leaf)
        .run(placed ? place : layout.leaves[leaf], [&](u64 groups) {
          if (leaf + 1 == leaves) finish(groups);
          if (layout.payload_width == 0) take_ticket();
        });
    if (layout.payload_width == 0) continue;
    __syncthreads();
    if (threadIdx.x == 0) take_ticket();
  }
}

}  // namespace kvtool::detail::gpu
