// One leaf in one block: its keys in registers, and their sorted order worked out in shared memory.
//
// The leaf's range is cut into 16 equal cells per slot, and each key sets its cell's bit in a
// bitmap. A key that is alone in its cell, as most are, has its place from a count of the bits
// before it. Keys that find their bit already set are "late", and need more work.
#pragma once

#include "cuda/even/shared_sort.cuh"
#include "cuda/plan/limits.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
struct leaf_tile {
  static constexpr u32 items = leaf_items;
  static constexpr u32 slots = Threads * items;
  static constexpr u32 cells = slots * codes_per_word;
  static constexpr std::size_t shared_bytes = slots * (sizeof(u64) + sizeof(u32));
  /// Items come in groups that a warp takes or skips together, with no branch inside a group.
  static constexpr u32 group = 3;
  /// One thread sorts the keys of a word by insertion, up to this many.
  static constexpr u32 most_inserted = 24;
  /// A warp sorts a fuller word by comparing all pairs, up to this many keys' worth of them.
  static constexpr u32 most_compared = 256;

  /// There is room for a 64-bit element per slot, whatever the keys' width.
  __device__ static Code* keys() { return reinterpret_cast<Code*>(dynamic_shared()); }
  /// One word per slot: 16 cells' bits in the low half, and a count or a place in the high half.
  __device__ static u32* table() { return reinterpret_cast<u32*>(dynamic_shared()) + 2 * slots; }
  __device__ static u16& word_start(u32 word) {
    return reinterpret_cast<u16*>(table())[2 * word + 1];
  }

  __device__ static u32 row_of(u32 item) {
    return item / group * group * Threads + warp() * group * warp_lanes +
           item % group * warp_lanes + lane();
  }
  [[nodiscard]] __device__ bool holds(u32 item) const { return row_of(item) < size; }
  [[nodiscard]] __device__ bool is_late(u32 item) const { return (late >> item & 1U) != 0; }

  /// Calls `write(item, read(item))` for the items in this warp's groups, a group's reads first.
  /// Items past the last row repeat its key, and `holds` tells them apart.
  template <class Read, class Write>
  __device__ void for_items(Read read, Write write) const {
#pragma unroll
    for (u32 first = 0; first < items; first += group) {
      if (first * Threads + warp() * group * warp_lanes >= size) break;
      decltype(read(0)) results[group];
#pragma unroll
      for (u32 i = 0; i < group; ++i) results[i] = read(first + i);
#pragma unroll
      for (u32 i = 0; i < group; ++i) write(first + i, results[i]);
    }
  }

  template <class Write>
  __device__ void for_rows(Write write) const {
    for_items([](u32) { return 0; },
              [&](u32 i, int) {
                if (holds(i)) write(i);
              });
  }

  __device__ static void clear_table() {
#pragma unroll
    for (u32 i = 0; i < items / 2; ++i)
      reinterpret_cast<uint2*>(table())[i * Threads + threadIdx.x] = {0, 0};
  }

  /// Loads 1 to `slots` keys.
  __device__ void load(key_span<Code> source) {
    size = static_cast<u32>(source.size);
    const Code last = source.data[size - 1];
#pragma unroll
    for (u32 i = 0; i < items; ++i) codes[i] = holds(i) ? source.data[row_of(i)] : last;
    if (source.codec.floating || source.codec.flip != 0) source.codec.encode_all(codes);
  }

  /// Finds the range, marks the cells and counts the late keys. Ends with a barrier.
  __device__ void mark_cells() {
    __shared__ u32 late_total;
    if (threadIdx.x == 0) late_total = 0;
    clear_table();
    find_range();
    late = 0;
    for_items(
        [&](u32 i) {
          const u32 cell = cell_of(i);
          const u32 bit = holds(i) ? 1U << cell % codes_per_word : 0;
          return atomicOr(&table()[cell / codes_per_word], bit) & bit;
        },
        [&](u32 i, u32 taken) { late |= taken != 0 ? 1U << i : 0; });
    const u32 in_warp = warp_sum<u32>(__popc(late));
    if (lane() == 0) atomicAdd(&late_total, in_warp);
    __syncthreads();
    late_rows = late_total;
  }

  /// Whether each cell is a single code, so that late keys are repeats.
  [[nodiscard]] __device__ bool exact() const { return span < cells; }

  [[nodiscard]] __device__ u32 cell_of(u32 item) const {
    const Code offset = codes[item] - low;
    return __umulhi(static_cast<u32>(offset << shift >> (8 * sizeof(Code) - 32)), scale);
  }

  /// The place of an item's cell, from the scanned table.
  [[nodiscard]] __device__ u32 cell_place(u32 item) const {
    const u32 cell = cell_of(item);
    const u32 word = table()[cell / codes_per_word];
    return (word >> 16) + __popc(word & ((1U << cell % codes_per_word) - 1));
  }

  /// Replaces the count in each word with the number of bits and counts before it. `notice` is told
  /// which of this thread's words each was, and what it held. A barrier must follow.
  template <class Notice>
  __device__ void scan_table(Notice notice) const {
    const auto weigh = [](u32 word) { return (word >> 16) + __popc(word & 0xFFFFU); };
    // An odd number of 8-byte words per thread, so the banks do not conflict.
    uint2* mine = reinterpret_cast<uint2*>(table()) + threadIdx.x * (items / 2);
    const bool used = threadIdx.x * items * codes_per_word <= span;
    u32 weight = 0;
    if (used) {
#pragma unroll
      for (u32 i = 0; i < items / 2; ++i) weight += weigh(mine[i].x) + weigh(mine[i].y);
    }
    u32 before = block_prefix_sum<Threads>(weight).before;
    if (!used) return;
#pragma unroll
    for (u32 i = 0; i < items / 2; ++i) {
      const uint2 words = mine[i];
      notice(2 * i, words.x);
      notice(2 * i + 1, words.y);
      const u32 middle = before + weigh(words.x);
      mine[i] = {__byte_perm(words.x, before, 0x5410), __byte_perm(words.y, middle, 0x5410)};
      before = middle + weigh(words.y);
    }
  }

  enum class order : u8 { distinct, with_repeats, unsorted };

  /// After `mark_cells`, puts the keys in shared memory word by word, late ones last, and sorts the
  /// few words that have any. Gives up if crowded words are too much work. Ends with a barrier.
  __device__ order place() const {
    u32 places[items];
    for_items(
        [&](u32 i) {
          return is_late(i) ? atomicAdd(&table()[cell_of(i) / codes_per_word], 1U << 16) : 0;
        },
        [&](u32 i, u32 word) { places[i] = (word >> 16) + __popc(word & 0xFFFFU); });
    __syncthreads();
    u32 untidy = 0;
    u32 crowded = 0;
    scan_table([&](u32 index, u32 word) {
      if (word >= 1U << 16) untidy |= 1U << index;
      if (word >= most_inserted << 16) crowded |= 1U << index;
    });
    const bool any_crowded = __syncthreads_or(crowded != 0) != 0;
    untidy &= ~crowded;
    for_items(
        [&](u32 i) {
          const u32 cell = cell_of(i);
          const u32 word = table()[cell / codes_per_word];
          return (word >> 16) +
                 (is_late(i) ? places[i] : __popc(word & ((1U << cell % codes_per_word) - 1)));
        },
        [&](u32 i, u32 slot) {
          if (holds(i)) keys()[slot] = codes[i];
        });
    __syncthreads();
    if (any_crowded && __syncthreads_or(keep_mixed(crowded) > most_compared * most_compared) != 0) {
      return order::unsorted;
    }
    for_warp_words(crowded, [&](u32 word, bool /*mine*/) { sort_word_together(word); });
    bool repeats = any_crowded;
    for (; untidy != 0; untidy &= untidy - 1) {
      repeats |= sort_word(threadIdx.x * items + __ffs(static_cast<int>(untidy)) - 1);
    }
    return __syncthreads_or(repeats) != 0 ? order::with_repeats : order::distinct;
  }

  u32 size;
  u32 late_rows;
  /// Item i is row `row_of(i)`.
  Code codes[items];

 private:
  /// Contains a barrier.
  __device__ void find_range() {
    constexpr u32 warps = Threads / warp_lanes;
    __shared__ Code warp_lows[warps];
    __shared__ Code warp_highs[warps];
    Code high = low = codes[0];
    for_items([&](u32 i) { return codes[i]; },
              [&](u32, Code code) {
                low = smaller(low, code);
                high = larger(high, code);
              });
    low = warp_min(low);
    high = warp_max(high);
    if (lane() == 0) {
      warp_lows[warp()] = low;
      warp_highs[warp()] = high;
    }
    __syncthreads();
    low = warp_min(warp_lows[lane() % warps]);
    const Code width = warp_max(warp_highs[lane() % warps]) - low;
    span = static_cast<u32>(smaller<Code>(width, cells));
    // An offset is shifted to the top of its type, and its high 32 bits are scaled to a cell.
    const int bits = bit_width(width | 1U);
    shift = 8 * sizeof(Code) - bits;
    const auto top = static_cast<u32>(width << shift >> (8 * sizeof(Code) - 32));
    scale = exact() ? 1U << bits
                    : static_cast<u32>(__fdividef((cells - 1) * 0x1p32F, static_cast<float>(top)));
  }

  [[nodiscard]] __device__ u32 word_end(u32 word) const {
    return (word + 1) * codes_per_word <= smaller(span, cells - 1) ? word_start(word + 1) : size;
  }

  /// The whole warp calls `visit(word, whether it is this lane's)` for each lane's marked words.
  template <class Visit>
  __device__ static void for_warp_words(u32 marked, Visit visit) {
    for (u32 lanes; (lanes = __ballot_sync(all_lanes, marked != 0)) != 0;) {
      const int owner = __ffs(static_cast<int>(lanes)) - 1;
      const u32 word = threadIdx.x * items + __ffs(static_cast<int>(marked)) - 1;
      const bool mine = static_cast<int>(lane()) == owner;
      visit(__shfl_sync(all_lanes, word, owner), mine);
      if (mine) marked &= marked - 1;
    }
  }

  /// Unmarks the words that hold one key many times. Returns the comparisons that the others need.
  __device__ u32 keep_mixed(u32& marked) const {
    u32 comparisons = 0;
    for_warp_words(marked, [&](u32 word, bool mine) {
      const u32 start = word_start(word);
      const u32 rows = word_end(word) - start;
      bool mixed = false;
      for (u32 first = 0; first < rows && !mixed; first += most_compared) {
#pragma unroll
        for (u32 step = 0; step < most_compared; step += warp_lanes)
          mixed |= keys()[start + smaller(first + step + lane(), rows - 1)] != keys()[start];
        mixed = __any_sync(all_lanes, mixed) != 0;
      }
      if (mixed) comparisons += rows * rows;
      if (mine && !mixed) marked &= ~(1U << word % items);
    });
    return comparisons;
  }

  __device__ void sort_word_together(u32 word) const {
    constexpr u32 per_lane = most_compared / warp_lanes;
    const u32 start = word_start(word);
    const u32 end = word_end(word);
    Code mine[per_lane];
    u32 moves[per_lane];
#pragma unroll
    for (u32 i = 0; i < per_lane; ++i) {
      const u32 slot = start + i * warp_lanes + lane();
      if (slot >= end) break;
      mine[i] = keys()[slot];
      moves[i] = start;
#pragma unroll 2
      for (u32 other = start; other < end; ++other) {
        moves[i] += (other < slot ? keys()[other] <= mine[i] : keys()[other] < mine[i]) ? 1 : 0;
      }
    }
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < per_lane; ++i) {
      if (start + i * warp_lanes + lane() >= end) break;
      keys()[moves[i]] = mine[i];
    }
  }

  /// Returns whether two of the word's keys are equal.
  __device__ bool sort_word(u32 word) const {
    const u32 start = word_start(word);
    const u32 end = word_end(word);
    bool repeats = false;
    for (u32 next = start + 1; next < end; ++next) {
      const Code code = keys()[next];
      u32 slot = next;
      for (; slot > start; --slot) {
        const Code before = keys()[slot - 1];
        repeats |= before == code;
        if (before <= code) break;
        keys()[slot] = before;
      }
      keys()[slot] = code;
    }
    return repeats;
  }

  Code low;
  /// The largest offset from `low`, or `cells` if that is less.
  u32 span;
  u32 shift;
  u32 scale;
  /// One bit per item.
  u32 late;
};

}  // namespace kvtool::detail::gpu
