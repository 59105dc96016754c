// Moving rows into buckets on several threads: each counts its share, and then scatters it.
// A thread works from its own copy of the function, which no store can alias and so stays in
// registers.
#pragma once

#include <array>
#include <span>

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// For each worker, how many rows of its share each bucket gets.
template <std::size_t Buckets>
using bucket_sizes = std::vector<std::array<std::size_t, Buckets>>;

template <std::size_t Buckets, class BucketAt>
bucket_sizes<Buckets> count_buckets(const team& workers, std::size_t rows, BucketAt bucket_at) {
  return workers.collect(rows, [&](share part) {
    const BucketAt bucket_of = bucket_at;
    std::array<std::size_t, Buckets> sizes{};
    for (std::size_t row = part.first; row < part.last; ++row) ++sizes[bucket_of(row)];
    return sizes;
  });
}

/// Writes each row's item to `out`, bucket by bucket and otherwise in the rows' order.
/// `place(row, put)` calls `put(bucket, item)`, with the bucket as counted in `sizes`. Returns the
/// buckets.
template <std::size_t Buckets, class Item, class Place>
std::vector<std::span<Item>> scatter(const team& workers, const bucket_sizes<Buckets>& sizes,
                                     std::span<Item> out, Place place) {
  std::vector<std::span<Item>> buckets(Buckets);
  std::vector<std::array<Item*, Buckets>> starts(workers.size());
  Item* end = out.data();
  for (std::size_t bucket = 0; bucket < Buckets; ++bucket) {
    for (std::size_t worker = 0; worker < workers.size(); ++worker) {
      starts[worker][bucket] = end;
      end += sizes[worker][bucket];
    }
    buckets[bucket] = {starts[0][bucket], end};
  }
  workers.split(out.size(), [&](share part) {
    const Place place_of = place;
    std::array<Item*, Buckets> next = starts[part.worker];
    // Returning a bucket with a 16-byte item would take it through the stack, at half the speed.
    const auto put = [&next](std::size_t bucket, Item item) {
      Item*& at = next[bucket];
      __builtin_prefetch(reinterpret_cast<const char*>(at) + 64, 1);
      *at++ = item;
    };
    for (std::size_t row = part.first; row < part.last; ++row) place_of(row, put);
  });
  return buckets;
}

}  // namespace kvtool::detail::cpu
