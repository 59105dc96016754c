// What a CUB user would write for each job. Each leaves its input intact, takes its scratch from
// the pool, and waits only where it must learn a size. Those with keys return how many there are.
#pragma once

#include "device.cuh"

namespace kvtool::bench {

/// Which bits of i64 keys a recipe sorts. Finding those that vary takes one read and one wait.
enum class sorted_bits : std::uint8_t { all, varying };

template <class Key>
std::size_t encode_runs(const Key* sorted, std::size_t rows, const keyed_rows<Key, i64>& out);

template <class Key>
std::size_t sort_and_encode(const array<Key>& keys, const keyed_rows<Key, i64>& out,
                            sorted_bits bits = sorted_bits::all);

/// Keys come out packed, with the first column above the second.
std::size_t pack_and_count(const array<i32>& first, const array<i32>& second,
                           const keyed_rows<i64, i64>& out);

/// Fills `out` with the most frequent keys.
std::size_t count_and_rank(const array<i64>& keys, const keyed_rows<i64, i64>& out);

/// Rows in key order: each one's key, the row it came from, and the number of its key.
struct numbered_rows {
  explicit numbered_rows(const array<i64>& input, sorted_bits bits = sorted_bits::all);

  array<i64> keys;
  array<i32> origins;
  array<i32> groups;
};

/// `out.keys` receives the distinct keys, `out.values` each row's number among them, and `size` how
/// many there are. It does not wait.
void enqueue_numbering(const array<i64>& keys, const keyed_rows<i64, i64>& out, i64* size,
                       sorted_bits bits = sorted_bits::all);
std::size_t sort_and_number(const array<i64>& keys, const keyed_rows<i64, i64>& out,
                            sorted_bits bits = sorted_bits::all);

template <class Value>
struct side_view {
  const i64* keys;
  const Value* values;
  std::size_t rows;
};

/// Adds in `Total`: the values' type to be timed, and double for the sums that kvtool's are
/// compared with.
template <class Value, class Total>
std::size_t sort_and_sum(side_view<Value> side, i64* keys, Total* sums,
                         sorted_bits bits = sorted_bits::all);

template <class Total>
std::size_t negate_and_sum(side_view<float> a, side_view<float> b, i64* distinct, Total* sums,
                           sorted_bits bits = sorted_bits::all);

/// A binary search and a gather, in one kernel. The table's keys are in order.
void search_and_gather(const keyed_rows<i64, i64>& table, const array<i64>& queries,
                       const array<i64>& out);

/// The steps of torch.bincount: it reads back the least and the largest key, and then adds with
/// atomics, in shared memory if the bins fit there.
template <class Total>
void bincount(const array<i64>& keys, const array<float>& weights, const array<Total>& out);

void histogram_even(const array<float>& values, float low, float high, const array<i32>& out);

}  // namespace kvtool::bench
