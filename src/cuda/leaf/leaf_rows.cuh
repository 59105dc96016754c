// The rows that a block takes from a leaf: all of them or, if the leaf is oversized, those in a
// range of codes. Only an unlucky sample leaves an oversized leaf. Its parts each take a quantile
// of a sample of their own, and a part that is still too large goes through its range in rounds.
#pragma once

#include "cuda/block/row_numbers.cuh"
#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

/// What a block knows of the rows in hand. Registers are too few to keep it.
template <class Code>
struct leaf_round {
  leaf_place place;
  /// Where the rows start in key order, and how many they are.
  u64 position;
  u64 rows;
  /// Rows in this slot and later ones are the second list's.
  u64 second_slot;
  /// After the first round, their first group.
  u64 group;
  /// Whether they are only those in `range`. The part's last round reaches `end`.
  bool narrowed;
  code_range<Code> range;
  Code end;
};

template <class Code, u32 Threads>
struct leaf_storage {
  typename row_numbers<Code, Threads>::storage numbers;
  typename piece_list<Threads>::storage pieces;
  leaf_round<Code> round;
};

/// The whole block makes every call.
template <class Code, u32 Threads>
class leaf_rows {
 public:
  __device__ explicit leaf_rows(const partition_layout& layout) : layout_(layout) {}

  __device__ static leaf_storage<Code, Threads>& shared() {
    return shared_as<leaf_storage<Code, Threads>>();
  }
  __device__ static leaf_round<Code>& round() { return shared().round; }
  [[nodiscard]] __device__ const pass_layout& pass() const {
    return layout_.passes[round().place.pass];
  }

  /// Calls `visit(row, slot)` for the rows in batches that fit a block, numbered from zero in each,
  /// and `finish(rows)` after each batch. A barrier comes before each.
  template <class Visit, class Finish>
  __device__ void for_batches(Visit visit, Finish finish) const {
    for_batches_in(round().narrowed, round().range, visit, finish);
  }

  /// Calls `visit(row, slot)` for each row of a narrowed round, and returns their number.
  template <class Visit>
  __device__ u64 for_narrowed(Visit visit) const {
    return for_rows_in(round().range, visit);
  }

  /// The same for any round that fits a block and has been gathered. A thread visits its own items,
  /// unless a barrier comes first.
  template <class Visit>
  __device__ void for_rows_again(Visit visit) const {
    if (round().narrowed) {
      for_narrowed([&](u64 row, u64 slot) { visit(static_cast<u32>(row), slot); });
    } else {
      pieces().for_listings(0, layout_.leaf.most_rows, true,
                            [&](const auto& listed) { listed.for_rows(visit); });
    }
  }

  /// Narrows the round to the next range of an oversized leaf that fits a block or is one code, and
  /// gathers its codes if they fit. Starts and ends with a barrier.
  __device__ __noinline__ void narrow() const {
    __syncthreads();
    leaf_round<Code> next = round();
    if (!next.narrowed) {
      next.range = choose_part(next.rows, next.place.part, next.place.parts);
      next.end = next.range.high;
      if (next.range.low != 0) next.position += count({0, static_cast<Code>(next.range.low - 1)});
    } else {
      next.range = {static_cast<Code>(next.range.high + 1), next.end};
      next.position += next.rows;
    }
    next.narrowed = true;
    const u32 most = layout_.leaf.most_rows;
    while ((next.rows = count(next.range)) > most && next.range.low != next.range.high) {
      copy_codes(next.range, next.rows / 2, 1, 1);
      next.range.high = *room() == next.range.high ? *room() - 1 : *room();
    }
    if (next.rows <= most) copy_codes(next.range, 0, 1, most);
    __syncthreads();
    if (threadIdx.x == 0) round() = next;
    __syncthreads();
  }

 private:
  static constexpr auto greatest = static_cast<Code>(~Code{0});

  __device__ static Code* room() { return reinterpret_cast<Code*>(shared().numbers.room); }
  [[nodiscard]] __device__ piece_list<Threads> pieces() const {
    return {shared().pieces, pass().tiles, round().place.span};
  }

  /// A bit for each of this thread's listed rows whose code lies in the range.
  __device__ static u32 select(const Code* codes, u32 size, code_range<Code> range) {
    const typename piece_list<Threads>::listing listed{shared().pieces, 0, 0, size};
    u32 chosen = 0;
    listed.for_rows([&](u32 row, u64 slot) {
      if (range.low <= codes[slot] && codes[slot] <= range.high)
        chosen |= 1U << item_of_row<Threads>(row);
    });
    return chosen;
  }

  template <class Visit, class Finish>
  __device__ void for_batches_in(bool narrowed, code_range<Code> range, Visit visit,
                                 Finish finish) const {
    pieces().for_all_listings([&](const auto& listed) {
      if (!narrowed) {
        listed.for_rows(visit);
        return finish(listed.size);
      }
      u32 chosen = select(reinterpret_cast<const Code*>(pass().tiles.codes) + listed.first_slot,
                          listed.size, range);
      prefix<u32> rows = block_prefix_sum<Threads, u32>(__popc(chosen));
      for (; chosen != 0; chosen &= chosen - 1)
        visit(rows.before++,
              listed.first_slot + listed.offset_of(__ffs(static_cast<int>(chosen)) - 1));
      finish(rows.total);
    });
  }

  /// Each call numbers the rows alike.
  template <class Visit>
  __device__ u64 for_rows_in(code_range<Code> range, Visit visit) const {
    u64 seen = 0;
    for_batches_in(
        true, range, [&](u32 row, u64 slot) { visit(seen + row, slot); },
        [&](u32 rows) { seen += rows; });
    return seen;
  }

  /// Copies the codes of up to `most` rows of a range to shared memory, from row `first` on and
  /// `stride` apart. Returns all the rows in the range. Ends with a barrier.
  __device__ __noinline__ u64 copy_codes(code_range<Code> range, u64 first, u64 stride,
                                         u32 most) const {
    const u64 rows = for_rows_in(range, [&](u64 row, u64 slot) {
      const u64 place = row - first;
      if (place < most * stride && (stride == 1 || place % stride == 0))
        fetch(room() + (stride == 1 ? place : place / stride),
              reinterpret_cast<const Code*>(pass().tiles.codes) + slot);
    });
    finish_fetches();
    return rows;
  }
  [[nodiscard]] __device__ u64 count(code_range<Code> range) const {
    return copy_codes(range, 0, 1, 0);
  }

  /// One of `parts` ranges that share the leaf. Every part draws the same sample.
  [[nodiscard]] __device__ code_range<Code> choose_part(u64 rows, u32 part, u32 parts) const {
    const u64 stride = divide_up(rows, Threads);
    const auto samples = static_cast<u32>(divide_up(rows, stride));
    copy_codes({0, greatest}, 0, stride, samples);
    Code* ends = room() + Threads;
    if (threadIdx.x < samples) {
      const Code own = room()[threadIdx.x];
      u32 rank = 0;
      for (u32 i = 0; i < samples; ++i)
        rank += room()[i] < own || (room()[i] == own && i < threadIdx.x) ? 1 : 0;
      if (rank == part * samples / parts) ends[0] = own;
      if (rank == (part + 1) * samples / parts) ends[1] = own;
    }
    __syncthreads();
    const Code low = part == 0 ? 0 : ends[0];
    if (part + 1 == parts) return {low, greatest};
    return ends[1] == low ? code_range<Code>{1, 0}
                          : code_range<Code>{low, static_cast<Code>(ends[1] - 1)};
  }

  const partition_layout& layout_;
};

}  // namespace kvtool::detail::gpu
