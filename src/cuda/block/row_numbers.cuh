// Gives each code in one block's shared memory its number among the distinct ones.
//
// In a round, each row sets the bit of a cell that keeps the codes' order, and the bits before that
// one are its number. One row stands for each number, and the others compare their codes with its.
// If all agree the numbers are final, so copies of a code cost nothing more. The first round cuts
// the range into equal cells. A later one shares the cells among the numbers that were mixed, and
// places their rows by the logarithm of their distance from the row that stood for them. A narrow
// range takes one round, and even codes two. Clustered codes would take five, so their cells come
// from a sort.
#pragma once

#include "cuda/block/sample_sort.cuh"

namespace kvtool::detail::gpu {

/// A word of a bitmap: the bits of 16 cells, and above them the number of bits in earlier words.
struct ranked_word {
  static constexpr u32 cells = 16;

  __device__ static u32 bit_of(u32 cell) { return 1U << cell % cells; }
  [[nodiscard]] __device__ u32 bits_before(u32 cell) const {
    return (word >> cells) + __popc(word & (bit_of(cell) - 1));
  }

  u32 word;
};

template <class Code, u32 Threads>
class row_numbers {
  /// The 16-byte words of the bitmap that a thread counts. They are odd so that its neighbours use
  /// other banks, and 32-bit codes leave room for more.
  static constexpr u32 quads = sizeof(Code) == sizeof(u32) ? 5 : 3;
  static constexpr u32 thread_cells = quads * 4 * ranked_word::cells;
  static constexpr u32 most_cells = Threads * thread_cells;
  /// More would take longer to count than they save.
  static constexpr u32 cells_per_row = 40;

  // While a row has a cell, its place holds that, and above it what to add to the bits before it.
  static constexpr u32 cell_bits = 18;
  static_assert(most_cells <= 1U << cell_bits);
  // Between two rounds it holds its number and, if it is a stranger there, its side and distance.
  static constexpr u32 number_mask = (1U << 13) - 1;
  static constexpr u32 is_below = 1U << 13;
  static constexpr u32 is_stranger = 1U << 14;
  static constexpr u32 distance_shift = 15;
  static constexpr u32 distance_bits = 32 - distance_shift;
  /// Marks an example that some row differs from.
  static constexpr u32 is_mixed = 1U << 15;

 public:
  static constexpr u32 slots = Threads * tile_items;
  static_assert(slots <= number_mask + 1);

  struct alignas(16) storage {
    /// The codes, with room for 64 bits a slot, and then a table. The bitmap lies at the end, and
    /// where each number's rows start replaces all but the first third of the table.
    uint4 room[slots / 2 + 3 * Threads];
    /// Where the code of each number lies. Between two rounds, where the number's cells are.
    u16 examples[slots];
    code_range<u32> distances;
  };

  __device__ explicit row_numbers(storage& shared) : shared_(shared) {}

  [[nodiscard]] __device__ Code* codes() const { return reinterpret_cast<Code*>(shared_.room); }

  /// Numbers up to `slots` codes that a barrier has made visible. An object does so once.
  __device__ void number(u32 size) {
    size_ = size;
    if (size == 0) return;
    cells_ = most_cells;
    clear_bitmap();
    const code_range<Code> range = find_range();
    if (range.low == range.high) return number_one_key();
    const bool exact = choose_cells(range);
    has_starts_ = !exact && is_clustered();
    if (has_starts_) return number_by_sorting(range);
    mark_all();
    for (u32 unsure = ~0U;; mark_by_distance()) {
      take_numbers();
      if (exact) return;
      clear_bitmap();
      unsure = compare_with_examples(unsure);
      if (__syncthreads_or(unsure != 0) == 0) return;
    }
  }

  [[nodiscard]] __device__ u32 size() const { return size_; }
  [[nodiscard]] __device__ u32 keys() const { return keys_; }
  [[nodiscard]] __device__ Code code_of(u32 key) const { return codes()[shared_.examples[key]]; }
  /// The number of one of this thread's rows.
  [[nodiscard]] __device__ u32 key_of(u32 item) const { return places_[item] & number_mask; }

  /// Counts each key's rows, which `start_of` needs, and `position_of` with `turns`.
  __device__ void count(bool turns) {
    if (keys_ == size_ || (has_starts_ && !turns)) return;
    if (keys_ == 1)
      return for_items<Threads>(
          size_, [&](u32 item) { places_[item] = row_of_item<Threads>(item) << 16; });
    uint4* own = reinterpret_cast<uint4*>(starts(shared_)) + 2 * threadIdx.x;
    const bool used = threadIdx.x * tile_items <= keys_;
    if (used) own[0] = own[1] = {0, 0, 0, 0};
    __syncthreads();
    for_items<Threads>(size_, [&](u32 item) {
      places_[item] |=
          add_to_short(starts(shared_), places_[item], has_item<Threads>(item, size_) ? 1 : 0)
          << 16;
    });
    __syncthreads();
    scan_shorts<Threads>(own, used);
  }

  [[nodiscard]] __device__ static u16* starts(storage& shared) {
    return reinterpret_cast<u16*>(shared.room + slots / 2 + Threads);
  }
  /// The rows of smaller keys. `key` may be one past the last.
  [[nodiscard]] __device__ u32 start_of(u32 key) const {
    return keys_ == size_ ? key : starts(shared_)[key];
  }
  /// Where one of this thread's rows stands in key order.
  [[nodiscard]] __device__ u32 position_of(u32 item) const {
    return start_of(key_of(item)) + (places_[item] >> 16);
  }

 private:
  [[nodiscard]] __device__ uint4* table() const { return shared_.room + slots / 2; }
  [[nodiscard]] __device__ uint4* bitmap_quads() const {
    return table() + 3 * Threads - quads * Threads;
  }
  [[nodiscard]] __device__ uint4* own_quads() const { return bitmap_quads() + quads * threadIdx.x; }
  [[nodiscard]] __device__ bool has_cells() const { return threadIdx.x * thread_cells < cells_; }
  [[nodiscard]] __device__ u32* bitmap() const { return reinterpret_cast<u32*>(bitmap_quads()); }

  __device__ void clear_bitmap() const {
    if (!has_cells()) return;
#pragma unroll
    for (u32 i = 0; i < quads; ++i) own_quads()[i] = {0, 0, 0, 0};
  }

  /// Returns what the word held.
  __device__ u32 mark(u32 cell) const {
    return atomicOr(bitmap() + cell / ranked_word::cells, ranked_word::bit_of(cell));
  }

  /// It fills the last batch with copies of other rows, so that no later step need tell them apart.
  /// Contains a barrier.
  [[nodiscard]] __device__ code_range<Code> find_range() const {
    const Code filler = codes()[smaller<u32>(threadIdx.x, size_ - 1)];
    code_range<Code> range{filler, filler};
    for_items<Threads>(size_, [&](u32 item) {
      Code code = filler;
      if (has_item<Threads>(item, size_)) code = item_of<Threads>(codes(), item);
      if (!has_item<Threads>(item, size_)) item_of<Threads>(codes(), item) = code;
      range = {smaller(range.low, code), larger(range.high, code)};
    });
    return block_range<Threads>(range);
  }

  __device__ void number_one_key() {
    keys_ = 1;
    has_starts_ = true;
    if (threadIdx.x == 0) {
      shared_.examples[0] = starts(shared_)[0] = 0;
      starts(shared_)[1] = static_cast<u16>(size_);
    }
    __syncthreads();
  }

  /// Leaves each row's cell in its place, and returns whether each cell is a single code.
  __device__ bool choose_cells(code_range<Code> range) {
    const Code width = range.high - range.low;
    const bool exact = width < most_cells;
    cells_ = exact ? static_cast<u32>(width) + 1 : smaller(most_cells, cells_per_row * size_);
    const int shift = larger(bit_width(width), 32) - 32;
    const auto scale =
        static_cast<u32>(__fdividef(static_cast<float>(cells_ - 1) * 0x1p32F,
                                    static_cast<float>(static_cast<u32>(width >> shift))));
    for_items<Threads>(
        size_, [&](u32 item) { return item_of<Threads>(codes(), item); },
        [&](u32 item, Code code) {
          const auto step = static_cast<u32>((code - range.low) >> shift);
          places_[item] = exact ? step : __umulhi(step, scale);
        });
    return exact;
  }

  /// Whether many threads have two codes in one cell. It is a barrier.
  [[nodiscard]] __device__ bool is_clustered() const {
    bool shares = false;
#pragma unroll
    for (u32 i = 1; i < batch_items && warp_has_rows(size_); ++i) {
#pragma unroll
      for (u32 j = 0; j < i; ++j)
        shares |= (places_[i] == places_[j]) &
                  (item_of<Threads>(codes(), i) != item_of<Threads>(codes(), j));
    }
    return static_cast<u32>(__syncthreads_count(shares)) > 2 + size_ / 512;
  }

  /// A row's cell is the number of smaller codes, which is also where its key's rows start.
  __device__ void number_by_sorting(code_range<Code> range) {
    using sorter = sample_sort<Code, Threads>;
    static_assert(sizeof(typename sorter::storage) <= 3 * Threads * sizeof(uint4));
    sorter(*reinterpret_cast<typename sorter::storage*>(table()), codes(), shared_.examples,
           places_)
        .rank(size_, range);
    cells_ = size_;
    clear_bitmap();
    __syncthreads();
    for_items<Threads>(size_, [&](u32 item) { mark(places_[item] & 0xFFFFU); });
    count_marks();
    for_items<Threads>(
        size_, [&](u32 item) { return bitmap()[(places_[item] & 0xFFFFU) / ranked_word::cells]; },
        [&](u32 item, u32 word) {
          const u32 key = ranked_word{word}.bits_before(places_[item]);
          shared_.examples[key] = static_cast<u16>(places_[item] >> 16);
          starts(shared_)[key] = static_cast<u16>(places_[item]);
          places_[item] = key;
        });
    if (threadIdx.x == 0 && keys_ != size_) starts(shared_)[keys_] = static_cast<u16>(size_);
    __syncthreads();
  }

  /// Atomics on one word wait for each other. So a few rows go first, and if many of those meet,
  /// the others look before they mark.
  __device__ void mark_all() const {
    constexpr u32 spacing = 8;
    const u32 scouts = smaller(size_ / batch_items, Threads) / spacing;
    const bool met = lane() % spacing == 0 && has_item<Threads>(0, size_) && mark(places_[0]) != 0;
    if (static_cast<u32>(__syncthreads_count(met)) <= scouts / 8)
      return for_items<Threads>(size_, [&](u32 item) { mark(places_[item]); });
    for_items<Threads>(
        size_, [&](u32 item) { return bitmap()[places_[item] / ranked_word::cells]; },
        [&](u32 item, u32 word) {
          if ((word & ranked_word::bit_of(places_[item])) == 0) mark(places_[item]);
        });
  }

  /// Starts and ends with a barrier.
  __device__ void count_marks() {
    __syncthreads();
    keys_ += scan_words<Threads, quads>(
        own_quads(), has_cells(), [](u32 word) -> u32 { return __popc(word); },
        [](u32 word, u32 before) { return before << 16 | word; });
  }

  /// Turns each row's cell into its number. Starts and ends with a barrier.
  __device__ void take_numbers() {
    count_marks();
    for_items<Threads>(
        size_,
        [&](u32 item) { return bitmap()[places_[item] % (1U << cell_bits) / ranked_word::cells]; },
        [&](u32 item, u32 word) {
          places_[item] =
              (places_[item] >> cell_bits) + ranked_word{word}.bits_before(places_[item]);
          // Any of a number's rows may be the last to write.
          shared_.examples[places_[item]] = static_cast<u16>(row_of_item<Threads>(item));
        });
    if (threadIdx.x < tile_items && keys_ + threadIdx.x < slots)
      shared_.examples[keys_ + threadIdx.x] = 0;
    if (threadIdx.x == 0) shared_.distances = {~0U, 0};
    __syncthreads();
  }

  /// The side and the distance. A float's bits grow with the logarithm of its magnitude. Codes that
  /// have shared a cell differ by far less than 2^63.
  __device__ static u32 describe_stranger(Code difference) {
    constexpr u32 one = 0x3F800000;
    const auto bits =
        bit_cast<u32>(static_cast<float>(static_cast<std::make_signed_t<Code>>(difference)));
    return (bits - one) << 3 >> distance_shift << distance_shift | is_stranger |
           (bits >> 31) * is_below;
  }

  /// Takes and returns a bit for each item. Only a stranger of the last round can share its new
  /// number with another code.
  __device__ u32 compare_with_examples(u32 unsure) {
    struct comparison {
      Code difference;
      u32 example;
    };
    u32 strangers = 0;
    code_range<u32> distances{~0U, 0};
    for_items<Threads>(
        size_,
        [&](u32 item) {
          if ((unsure >> item & 1U) == 0) return comparison{0, 0};
          const u32 example = shared_.examples[places_[item]] % is_mixed;
          return comparison{static_cast<Code>(item_of<Threads>(codes(), item) - codes()[example]),
                            example};
        },
        [&](u32 item, comparison found) {
          if (found.difference == 0) return;
          shared_.examples[places_[item]] = static_cast<u16>(found.example | is_mixed);
          places_[item] |= describe_stranger(found.difference);
          distances = {smaller(distances.low, places_[item]),
                       larger(distances.high, places_[item])};
          strangers |= 1U << item;
        });
    if (__any_sync(all_lanes, strangers != 0) == 0) return 0;
    distances = {warp_min(distances.low), warp_max(distances.high)};
    if (lane() == 0) {
      atomicMin(&shared_.distances.low, distances.low >> distance_shift);
      atomicMax(&shared_.distances.high, distances.high >> distance_shift);
    }
    return strangers;
  }

  /// A mixed number gets `reach` cells on either side of its example, for its strangers. The other
  /// rows keep their numbers, and only add the cells that are marked before them.
  __device__ void mark_by_distance() {
    const u32 mixed = scan_words<Threads, 2>(
        reinterpret_cast<uint4*>(shared_.examples) + 2 * threadIdx.x,
        threadIdx.x * tile_items < keys_,
        [](u32 pair) -> u32 { return __popc(pair & is_mixed * 0x10001U); },
        [](u32 pair, u32 before) {
          const u32 flags = pair / is_mixed & 0x10001U;
          return 2 * before * 0x10001U + flags + (flags << 17);
        });
    if (!warp_has_rows(size_)) return;
    const u32 reach = smaller((cells_ - 1) / (2 * mixed), 1U << (31 - distance_bits));
    const code_range<u32> distances = shared_.distances;
    const u32 scale = (reach << distance_bits) / (distances.high - distances.low + 1);
    for_items<Threads>(
        size_, [&](u32 item) -> u32 { return shared_.examples[key_of(item)]; },
        [&](u32 item, u32 reaches) {
          const u32 place = places_[item];
          u32 cell = reach * reaches;
          if ((place & is_stranger) != 0) {
            const u32 steps = ((place >> distance_shift) - distances.low) * scale >> distance_bits;
            cell += (place & is_below) != 0 ? ~steps : steps;
            mark(cell);
            if ((place & is_below) == 0) cell += 1U << cell_bits;
          }
          places_[item] = ((place & number_mask) << cell_bits) + cell;
        });
  }

  storage& shared_;
  u32 size_ = 0;
  u32 keys_ = 0;
  /// The part of the bitmap that is in use.
  u32 cells_ = 0;
  bool has_starts_ = false;
  /// Each row's cell or number. After `count`, the upper half is its turn among its key's rows.
  /// Were they not set here, they would seem to live through all the loops around this object.
  u32 places_[tile_items] = {};
};

}  // namespace kvtool::detail::gpu
