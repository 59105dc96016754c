// What a CUB user would write for each job. Each leaves its input intact, takes its scratch from
// the pool, and waits only where it must learn a size. Those with keys return how many there are.
#pragma once

#include "device.cuh"

namespace kvtool::bench {

template <class Key>
std::size_t encode_runs(const Key* sorted, std::size_t rows, const keyed_rows<Key, i64>& out);

template <class Key>
std::size_t sort_and_encode(const array<Key>& keys, const keyed_rows<Key, i64>& out);

/// Keys come out packed, with the first column above the second.
std::size_t pack_and_count(const array<i32>& first, const array<i32>& second,
                           const keyed_rows<i64, i64>& out);

/// Fills `out` with the most frequent keys.
std::size_t count_and_rank(const array<i64>& keys, const keyed_rows<i64, i64>& out);

/// Rows in key order: each one's key, the row it came from, and the number of its key.
struct numbered_rows {
  explicit numbered_rows(const array<i64>& input);

  array<i64> keys;
  array<i32> origins;
  array<i32> groups;
};

/// `out.keys` receives the distinct keys, `out.values` each row's number among them, and `size` how
/// many there are. It does not wait.
void enqueue_numbering(const array<i64>& keys, const keyed_rows<i64, i64>& out, i64* size);
std::size_t sort_and_number(const array<i64>& keys, const keyed_rows<i64, i64>& out);

/// Adds in `Total`: float to be timed, and double for the sums that kvtool's are compared with.
template <class Total>
std::size_t sort_and_sum(const i64* keys, const float* values, std::size_t rows,
                         const keyed_rows<i64, Total>& out);

struct side_view {
  const i64* keys;
  const float* values;
  std::size_t rows;
};

template <class Total>
std::size_t negate_and_sum(side_view a, side_view b, const keyed_rows<i64, Total>& out);

/// A binary search and a gather, in one kernel. The table's keys are in order.
void search_and_gather(const keyed_rows<i64, i64>& table, const array<i64>& queries,
                       const array<i64>& out);

/// The steps of torch.bincount: it reads back the least and the largest key, and then adds with
/// atomics, in shared memory if the bins fit there.
template <class Total>
void bincount(const array<i64>& keys, const array<float>& weights, const array<Total>& out);

void histogram_even(const array<float>& values, float low, float high, const array<i32>& out);

}  // namespace kvtool::bench
