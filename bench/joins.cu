// Inner joins, against sorting one side and against a hash table. Both recipes give kvtool's order,
// and write a left row's pairs in one thread, which is fastest for the few that each has here.
#include <kvtool/join.hpp>

#include <cub/device/device_scan.cuh>

#include "base/sampling.hpp"
#include "cub_sorts.cuh"
#include "grid_case.cuh"
#include "policy.cuh"

namespace kvtool::bench {
namespace {

/// Left rows as keys, and right rows as values.
using row_pairs = keyed_rows<i64, i64>;

/// Turns each left row's number of pairs into where they end, and returns the total.
std::size_t total_pairs(const array<u32>& counts) {
  std::size_t bytes = 0;
  const auto scan = [&](std::byte* scratch) {
    check(cub::DeviceScan::InclusiveSum(scratch, bytes, counts.begin(), counts.size(), stream()));
  };
  scan(nullptr);
  scan(array<std::byte>(bytes).begin());
  return counts.read(counts.size() - 1);
}

std::size_t join_by_sorting(const array<i64>& left, const array<i64>& right, const row_pairs& out) {
  const auto size = static_cast<u32>(right.size());
  const array<i64> sorted(size);
  const array<i32> origins(size);
  cub_sort_pairs(right.begin(), sorted.begin(), array<i32>(size, own_number()).begin(),
                 origins.begin(), size);
  const array<u32> firsts(left.size());
  const array<u32> ends(left.size());
  const i64* keys = sorted.begin();
  const i64* wanted = left.begin();
  u32* first = firsts.begin();
  u32* end = ends.begin();
  for_each_row(left.size(), [=] __device__(std::size_t row) {
    const i64* low = thrust::lower_bound(thrust::seq, keys, keys + size, wanted[row]);
    first[row] = static_cast<u32>(low - keys);
    end[row] =
        static_cast<u32>(thrust::upper_bound(thrust::seq, low, keys + size, wanted[row]) - low);
  });
  const std::size_t pairs = total_pairs(ends);
  const i32* origin = origins.begin();
  i64* of_left = out.keys.begin();
  i64* of_right = out.values.begin();
  for_each_row(left.size(), [=] __device__(std::size_t row) {
    for (u32 pair = row == 0 ? 0 : end[row - 1], at = first[row]; pair < end[row]; ++pair) {
      of_left[pair] = static_cast<i64>(row);
      of_right[pair] = origin[at++];
    }
  });
  return pairs;
}

/// A key, and a list of its rows that runs through `next`. Rows count from 1 there.
struct alignas(16) chained_slot {
  unsigned long long key;
  u32 head;
  u32 rows;
};

std::size_t join_by_hashing(const array<i64>& left, const array<i64>& right, const row_pairs& out) {
  // Keys are stored XOR this, so that zeroed memory is an empty table.
  constexpr u64 vacant = 0xA5C3965A3C69F00FU;
  const array<chained_slot> table(2 * right.size());
  table.clear();
  const array<u32> links(right.size());
  const array<u32> heads(left.size());
  const array<u32> ends(left.size());
  const auto size = static_cast<u32>(table.size());
  chained_slot* slots = table.begin();
  const i64* keys = right.begin();
  const i64* wanted = left.begin();
  u32* next = links.begin();
  u32* head = heads.begin();
  u32* end = ends.begin();
  for_each_row(right.size(), [=] __device__(std::size_t row) {
    const u64 key = keys[row] ^ vacant;
    u32 at = __umulhi(static_cast<u32>(detail::random_word(key)), size);
    for (u64 seen = 0; (seen = atomicCAS(&slots[at].key, 0, key)) != 0 && seen != key;)
      at = at + 1 == size ? 0 : at + 1;
    next[row] = atomicExch(&slots[at].head, static_cast<u32>(row + 1));
    atomicAdd(&slots[at].rows, 1);
  });
  for_each_row(left.size(), [=] __device__(std::size_t row) {
    const u64 key = wanted[row] ^ vacant;
    u32 at = __umulhi(static_cast<u32>(detail::random_word(key)), size);
    chained_slot slot = slots[at];
    while (slot.key != key && slot.key != 0) slot = slots[at = at + 1 == size ? 0 : at + 1];
    head[row] = slot.head;
    end[row] = slot.rows;
  });
  const std::size_t pairs = total_pairs(ends);
  i64* of_left = out.keys.begin();
  i64* of_right = out.values.begin();
  for_each_row(left.size(), [=] __device__(std::size_t row) {
    const u32 first = row == 0 ? 0 : end[row - 1];
    for (u32 pair = first, link = head[row]; pair < end[row]; ++pair) {
      of_left[pair] = static_cast<i64>(row);
      u32 at = pair;
      for (; at != first && of_right[at - 1] >= link; --at) of_right[at] = of_right[at - 1];
      of_right[at] = link - 1;
      if (pair + 1 != end[row]) link = next[link - 1];
    }
  });
  return pairs;
}

/// One of `distinct` keys, or with a seed of 0 each of them in a scrambled order.
struct join_key {
  __device__ i64 operator()(std::size_t row) const {
    constexpr u64 prime = 2147483647;
    const u64 number = (seed == 0 ? row * prime : detail::random_word(seed << 40 | row)) % distinct;
    return static_cast<i64>(is_scattered ? detail::random_word(number) : number);
  }

  u64 seed;
  u64 distinct;
  bool is_scattered;
};

/// With `is_table`, the right side has each key once, and otherwise as many rows as the left.
case_result join_job(const grid_case& data, std::size_t rows_per_key, bool is_table) {
  const u64 distinct = data.rows / rows_per_key + 1;
  const bool is_scattered = data.shape == key_shape::random;
  const array<i64> left(data.rows, join_key{1, distinct, is_scattered});
  const array<i64> right(is_table ? distinct : data.rows,
                         join_key{is_table ? 0U : 2U, distinct, is_scattered});
  const std::size_t room = is_table ? data.rows : 2 * rows_per_key * data.rows;
  row_pairs expected(room);
  row_pairs hashed(room);
  row_pairs found(room);
  const auto matches = [&](const row_pairs& pairs) {
    return pairs.rows == expected.rows && pairs.keys.starts_like(expected.keys, pairs.rows) &&
           pairs.values.starts_like(expected.values, pairs.rows);
  };
  return data.time({{[&] { expected.rows = join_by_sorting(left, right, expected); }},
                    [&] {
                      found.rows =
                          kvtool::join(policy(), left.begin(), left.end(), right.begin(),
                                       right.end(), found.keys.begin(), found.values.begin())
                              .first -
                          found.keys.begin();
                    },
                    [&] { found.poison(); },
                    [&] { return matches(found); },
                    {{"hash", [&] { hashed.rows = join_by_hashing(left, right, hashed); },
                      [&] { return matches(hashed); }, false}}});
}

}  // namespace

std::vector<grid_job> join_jobs() {
  const std::vector<key_shape> shapes{key_shape::ids, key_shape::random};
  const std::map<std::size_t, double> targets{{100000, 1.5}, {10000000, 1.5}};
  return {{"join-foreign", "Join into a table a tenth as long", shapes, targets,
           [](const grid_case& data) { return join_job(data, 10, true); }},
          {"join-many", "Join with four rows a key on both sides", shapes, targets,
           [](const grid_case& data) { return join_job(data, 4, false); }}};
}

}  // namespace kvtool::bench
