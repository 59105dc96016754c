#include "hash_recipes.cuh"

#include <cub/block/block_scan.cuh>

#include "cub_sorts.cuh"

#ifdef __CUDA__
// Clang, which the linter reads this with, lacks the intrinsic.
template <class T>
__device__ void __stcs(T*, T);  // NOLINT(*-reserved-identifier,*-naming)
#endif

namespace kvtool::bench {
namespace {

using word = unsigned long long;

/// Keys are stored XOR this, so that zeroed memory is an empty table. No shape draws it.
constexpr word vacant_key = 0xA5C3965A3C69F00FU;
constexpr u32 no_slot = ~0U;
constexpr unsigned hash_threads = 512;
/// Reads that each thread has in flight.
constexpr unsigned hash_items = 4;
constexpr unsigned hash_tile = hash_threads * hash_items;

struct alignas(16) hash_slot {
  word key;
  word content;
};

struct alignas(16) hash_census {
  /// The bits that are set in some key, and those that are clear in some.
  word set;
  word clear;
  /// The keys entered, if the table may fill up, and those collected.
  u32 entered;
  u32 keys;
};

__device__ u32 scramble(word key) {
  return static_cast<u32>((key ^ key >> 29) * 0xBF58476D1CE4E5B9U >> 32);
}

struct hash_table {
  [[nodiscard]] __device__ bool is_full() const {
    return *static_cast<volatile u32*>(&census->entered) > room;
  }
  [[nodiscard]] __device__ u32 home_of(word key) const { return __umulhi(scramble(key), size); }

  /// The key's slot, or none if the table is full. `seen` is what its home held a moment ago.
  __device__ u32 enter(word key, word seen, u32& new_keys) const {
    constexpr u32 longest_walk = 1000;
    u32 at = home_of(key);
    for (u32 steps = 0; seen != key; ++steps) {
      // NOLINTNEXTLINE(bugprone-assignment-in-if-condition)
      if (seen == 0 && (seen = atomicCAS(&slots[at].key, 0, key)) == 0) ++new_keys;
      if (seen == 0 || seen == key) break;
      if (may_fill && steps % 32 == 31 && (steps > longest_walk || is_full())) {
        // This counts as a key, so that the warp asks whether the table is full.
        atomicMax(&census->entered, room + 1);
        ++new_keys;
        return no_slot;
      }
      at = at + 1 == size ? 0 : at + 1;
      seen = slots[at].key;
    }
    return at;
  }

  template <class Total>
  __device__ void add(word key, word seen, Total amount, u32& new_keys) const {
    const u32 at = enter(key, seen, new_keys);
    if (at != no_slot) atomicAdd(reinterpret_cast<Total*>(&slots[at].content), amount);
  }

  /// The whole warp counts its new keys, and learns whether the table has turned out to be full.
  __device__ bool fills_with(u32 new_keys) const {
    if (!may_fill || __any_sync(~0U, new_keys != 0) == 0) return false;
    for (int distance = 16; distance != 0; distance /= 2)
      new_keys += __shfl_xor_sync(~0U, new_keys, distance);
    return __any_sync(~0U, threadIdx.x % 32 == 0 && atomicAdd(&census->entered, new_keys) > room) !=
           0;
  }

  hash_slot* slots;
  u32 size;
  u32 room;
  bool may_fill;
  hash_census* census;
};

__device__ std::size_t hashed_row(std::size_t first, unsigned item) {
  return first + item * hash_threads + threadIdx.x;
}

/// A block first tries a small table of its own, so that frequent keys do not contend.
template <class Total>
__global__ __launch_bounds__(hash_threads) void hash_add_kernel(hash_table table,
                                                                side_view<Total> side, Total sign) {
  constexpr u32 near_slots = 2048;
  __shared__ word near_keys[near_slots];
  __shared__ Total near_totals[near_slots];
  for (u32 at = threadIdx.x; at < near_slots; at += hash_threads) {
    near_keys[at] = 0;
    near_totals[at] = 0;
  }
  __syncthreads();
  const auto add_nearby = [&](word key, u32 at, Total amount) {
    word seen = near_keys[at];
    // NOLINTNEXTLINE(bugprone-assignment-in-if-condition)
    if (seen == 0 && (seen = atomicCAS(near_keys + at, 0, key)) == 0) seen = key;
    if (seen == key) atomicAdd(near_totals + at, amount);
    return seen == key;
  };
  for (std::size_t first = std::size_t{blockIdx.x} * hash_tile; first < side.rows;
       first += std::size_t{gridDim.x} * hash_tile) {
    word keys[hash_items];
    Total amounts[hash_items];
    for (unsigned i = 0; i < hash_items; ++i) {
      const std::size_t row = ::min(hashed_row(first, i), side.rows - 1);
      keys[i] = __ldcs(side.keys + row) ^ vacant_key;
      amounts[i] = side.values != nullptr ? sign * __ldcs(side.values + row) : sign;
    }
    word seen[hash_items];
    for (unsigned i = 0; i < hash_items; ++i) {
      const u32 at = scramble(keys[i]) % near_slots;
      if (hashed_row(first, i) >= side.rows || add_nearby(keys[i], at, amounts[i]) ||
          add_nearby(keys[i], at ^ 1, amounts[i])) {
        keys[i] = 0;
      }
    }
    for (unsigned i = 0; i < hash_items; ++i)
      seen[i] = keys[i] != 0 ? table.slots[table.home_of(keys[i])].key : 0;
    u32 new_keys = 0;
    for (unsigned i = 0; i < hash_items; ++i) {
      if (keys[i] != 0) table.add(keys[i], seen[i], amounts[i], new_keys);
    }
    if (table.fills_with(new_keys)) break;
  }
  __syncthreads();
  u32 new_keys = 0;
  for (u32 at = threadIdx.x; at < near_slots; at += hash_threads) {
    if (const word key = near_keys[at]; key != 0)
      table.add(key, table.slots[table.home_of(key)].key, near_totals[at], new_keys);
  }
  table.fills_with(new_keys);
}

__global__ __launch_bounds__(hash_threads) void hash_enter_kernel(hash_table table, const i64* rows,
                                                                  std::size_t size, u32* slots) {
  for (std::size_t first = std::size_t{blockIdx.x} * hash_tile; first < size;
       first += std::size_t{gridDim.x} * hash_tile) {
    word keys[hash_items];
    word seen[hash_items];
    for (unsigned i = 0; i < hash_items; ++i)
      keys[i] = __ldcs(rows + ::min(hashed_row(first, i), size - 1)) ^ vacant_key;
    for (unsigned i = 0; i < hash_items; ++i) seen[i] = table.slots[table.home_of(keys[i])].key;
    u32 new_keys = 0;
    for (unsigned i = 0; i < hash_items && hashed_row(first, i) < size; ++i)
      __stcs(slots + hashed_row(first, i), table.enter(keys[i], seen[i], new_keys));
    if (table.fills_with(new_keys)) return;
  }
}

/// Writes the table's keys in any order, and calls `take(number, place, slot, table)` for each.
template <class Take>
__global__ __launch_bounds__(hash_threads) void hash_collect_kernel(hash_table table, i64* keys,
                                                                    Take take) {
  using scan = cub::BlockScan<u32, hash_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ scan::TempStorage storage;
  __shared__ u32 claimed;
  if (table.census->entered > table.room) return;
  word set = 0;
  word clear = 0;
  for (std::size_t first = std::size_t{blockIdx.x} * hash_tile; first < table.size;
       first += std::size_t{gridDim.x} * hash_tile) {
    hash_slot slots[hash_items];
    u32 used = 0;
    for (unsigned i = 0; i < hash_items; ++i) {
      slots[i] =
          hashed_row(first, i) < table.size ? table.slots[hashed_row(first, i)] : hash_slot{};
      used += slots[i].key != 0 ? 1 : 0;
    }
    u32 total = 0;
    scan(storage).ExclusiveSum(used, used, total);
    if (threadIdx.x == 0 && total != 0) claimed = atomicAdd(&table.census->keys, total);
    __syncthreads();
    u32 number = claimed + used;
    for (unsigned i = 0; i < hash_items; ++i) {
      if (slots[i].key == 0) continue;
      keys[number] = static_cast<i64>(slots[i].key ^ vacant_key);
      set |= slots[i].key;
      clear |= ~slots[i].key;
      take(number++, static_cast<u32>(hashed_row(first, i)), slots[i], table);
    }
  }
  or_across_warp(&table.census->set, set);
  or_across_warp(&table.census->clear, clear);
}

unsigned hash_blocks(std::size_t rows, std::size_t block_rows = hash_tile) {
  return static_cast<unsigned>(std::min(4 * multiprocessors(), rows / block_rows + 1));
}

/// Calls `fill(table)`, collects the keys, and then calls `finish(table, census)`.
template <class Fill, class Take, class Finish>
std::size_t with_hash_table(std::size_t rows, bool grows, i64* keys, Fill fill, Take take,
                            Finish finish) {
  constexpr std::size_t growth = 16;
  constexpr std::size_t least_room = 1 << 16;
  for (std::size_t room = grows ? std::max(least_room, rows / growth / growth) : rows;;
       room *= growth) {
    room = std::min(room, rows);
    // The census lies behind the slots.
    constexpr std::size_t census_slots = sizeof(hash_census) / sizeof(hash_slot);
    const array<hash_slot> slots(room + room / 2 + 1 + census_slots);
    slots.clear();
    const hash_table table{slots.begin(), static_cast<u32>(slots.size() - census_slots),
                           static_cast<u32>(room), room < rows,
                           reinterpret_cast<hash_census*>(slots.end() - census_slots)};
    fill(table);
    hash_collect_kernel<<<hash_blocks(table.size), hash_threads, 0, stream()>>>(table, keys, take);
    check(cudaGetLastError());
    if (const hash_census census = read(table.census); census.entered <= table.room) {
      finish(table, census);
      return census.keys;
    }
  }
}

template <class Total, class Result>
struct take_total {
  __device__ void operator()(u32 number, u32 /*at*/, const hash_slot& slot,
                             const hash_table& /*table*/) const {
    out[number] = *reinterpret_cast<const Total*>(&slot.content);
  }

  Result* out;
};

/// Lists the slot for a sort, or without a list gives it its number.
struct take_slot {
  __device__ void operator()(u32 number, u32 at, const hash_slot& /*slot*/,
                             const hash_table& table) const {
    if (list != nullptr) {
      list[number] = at;
    } else {
      table.slots[at].content = number;
    }
  }

  u32* list;
};

template <class Total, class Result>
std::size_t hash_totals(side_view<Total> added, side_view<Total> subtracted, i64* keys,
                        Result* totals, hash_options how) {
  const std::size_t rows = added.rows + subtracted.rows;
  const keyed_rows<i64, Result> loose(how.sorts ? rows : 0);
  const auto add = [](const hash_table& table, side_view<Total> side, int sign) {
    if (side.rows == 0) return;
    hash_add_kernel<<<hash_blocks(side.rows), hash_threads, 0, stream()>>>(
        table, side, static_cast<Total>(sign));
  };
  return with_hash_table(
      rows, how.grows, how.sorts ? loose.keys.begin() : keys,
      [&](const hash_table& table) {
        add(table, added, 1);
        add(table, subtracted, -1);
      },
      take_total<Total, Result>{how.sorts ? loose.values.begin() : totals},
      [&](const hash_table&, hash_census census) {
        if (!how.sorts) return;
        cub_sort_pairs(loose.keys.begin(), keys, loose.values.begin(), totals, census.keys,
                       bit_range::covering(census.set & census.clear));
      });
}

struct renumber_slot {
  __device__ void operator()(std::size_t rank) const { slots[by_key[rank]].content = rank; }

  hash_slot* slots;
  const u32* by_key;
};

__global__ __launch_bounds__(hash_threads) void hash_number_kernel(const hash_slot* table,
                                                                   const u32* slots,
                                                                   std::size_t rows, i64* out) {
  const std::size_t first = std::size_t{blockIdx.x} * hash_tile;
  word numbers[hash_items];
  for (unsigned i = 0; i < hash_items; ++i)
    numbers[i] = __ldcs(slots + ::min(hashed_row(first, i), rows - 1));
  for (word& number : numbers) number = table[number].content;
  for (unsigned i = 0; i < hash_items && hashed_row(first, i) < rows; ++i)
    __stcs(out + hashed_row(first, i), static_cast<i64>(numbers[i]));
}

}  // namespace

std::size_t hash_counts(const array<i64>& keys, const keyed_rows<i64, i64>& out, hash_options how) {
  return hash_totals<u32>({keys.begin(), nullptr, keys.size()}, {}, out.keys.begin(),
                          out.values.begin(), how);
}

template <class Value>
std::size_t hash_sums(side_view<Value> added, side_view<Value> subtracted, i64* keys, Value* sums,
                      hash_options how) {
  return hash_totals(added, subtracted, keys, sums, how);
}

template std::size_t hash_sums(side_view<float>, side_view<float>, i64*, float*, hash_options);
template std::size_t hash_sums(side_view<double>, side_view<double>, i64*, double*, hash_options);

std::size_t hash_numbers(const array<i64>& keys, const keyed_rows<i64, i64>& out,
                         hash_options how) {
  const std::size_t rows = keys.size();
  const array<u32> slots(rows);
  const array<i64> loose(how.sorts ? rows : 0);
  const array<u32> used(how.sorts ? rows : 0);
  return with_hash_table(
      rows, how.grows, how.sorts ? loose.begin() : out.keys.begin(),
      [&](const hash_table& table) {
        hash_enter_kernel<<<hash_blocks(rows), hash_threads, 0, stream()>>>(table, keys.begin(),
                                                                            rows, slots.begin());
      },
      take_slot{how.sorts ? used.begin() : nullptr},
      [&](const hash_table& table, hash_census census) {
        if (how.sorts) {
          const array<u32> by_key(census.keys);
          cub_sort_pairs(loose.begin(), out.keys.begin(), used.begin(), by_key.begin(), census.keys,
                         bit_range::covering(census.set & census.clear));
          for_each_row(census.keys, renumber_slot{table.slots, by_key.begin()});
        }
        hash_number_kernel<<<static_cast<unsigned>(rows / hash_tile + 1), hash_threads, 0,
                             stream()>>>(table.slots, slots.begin(), rows, out.values.begin());
        check(cudaGetLastError());
      });
}

void hash_look_up(const keyed_rows<i64, i64>& rows, const array<i64>& queries,
                  const array<i64>& out) {
  const array<hash_slot> memory(2 * rows.rows + 1);
  memory.clear();
  const hash_table table{memory.begin(), static_cast<u32>(memory.size()), 0, false, nullptr};
  const i64* keys = rows.keys.begin();
  const i64* values = rows.values.begin();
  for_each_row(rows.rows, [=] __device__(std::size_t row) {
    const word key = __ldcs(keys + row) ^ vacant_key;
    const word value = __ldcs(values + row);
    u32 at = table.home_of(key);
    while (atomicCAS(&table.slots[at].key, 0, key) != 0) at = at + 1 == table.size ? 0 : at + 1;
    table.slots[at].content = value;
  });
  const i64* wanted = queries.begin();
  i64* found = out.begin();
  for_each_row(queries.size(), [=] __device__(std::size_t row) {
    const word key = __ldcs(wanted + row) ^ vacant_key;
    for (u32 at = table.home_of(key);; at = at + 1 == table.size ? 0 : at + 1) {
      const ulonglong2 slot = __ldg(reinterpret_cast<const ulonglong2*>(table.slots + at));
      if (slot.x == key || slot.x == 0) return __stcs(found + row, static_cast<i64>(slot.y));
    }
  });
}

}  // namespace kvtool::bench
