// The parallel sort: one partition into buckets of about equal size, then a vectorised sort of
// each.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/key_maps.hpp"
#include "core/sampling.hpp"
#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// A code and 64 bits that travel with it. Ordered by code, then by those bits.
struct alignas(16) coded_pair {
  std::uint64_t payload;
  std::uint64_t code;
};

void sort_bucket(std::uint32_t* items, std::size_t size);
void sort_bucket(std::uint64_t* items, std::size_t size);
void sort_bucket(coded_pair* items, std::size_t size);

inline std::uint32_t code_of(std::uint32_t item) { return item; }
inline std::uint64_t code_of(std::uint64_t item) { return item; }
inline std::uint64_t code_of(coded_pair item) { return item.code; }

/// Cuts the range of a sample into many equal cells, and groups neighbours into buckets by how
/// many rows they turn out to hold.
template <class Code>
class bucket_map {
 public:
  /// Few enough that a line of each stays in L1 while rows are scattered.
  static constexpr std::size_t buckets = 256;

  template <class ItemAt>
  bucket_map(const team& workers, std::size_t rows, ItemAt item_at) {
    constexpr std::size_t sample_size = 256;
    Code low = code_of(item_at(0));
    Code high = low;
    for (std::size_t i = 0; i < sample_size; ++i) {
      const Code code = code_of(item_at(sample_row(i, sample_size, rows)));
      low = std::min(low, code);
      high = std::max(high, code);
    }
    cell_of_ = equal_parts<Code>(low, high, cells);

    std::vector<std::size_t> sizes(workers.size() * cells);
    workers.split(rows, [&, cell_of = cell_of_](share part) {
      std::size_t* mine = sizes.data() + part.worker * cells;
      for (std::size_t row = part.first; row < part.last; ++row)
        ++mine[cell_of(code_of(item_at(row)))];
    });
    lay_out(sizes, workers.size(), rows);
  }

  template <class Item, class ItemAt>
  void scatter(share part, ItemAt item_at, Item* out) const {
    std::array<Item*, buckets> next{};
    for (std::size_t b = 0; b < buckets; ++b) next[b] = out + starts_[b * workers_ + part.worker];
    const equal_parts<Code> cell_of = cell_of_;
    const std::uint8_t* bucket_of = bucket_of_.data();
    for (std::size_t row = part.first; row < part.last; ++row) {
      const Item item = item_at(row);
      Item*& place = next[bucket_of[cell_of(code_of(item))]];
      __builtin_prefetch(reinterpret_cast<const char*>(place) + 64, 1);
      *place++ = item;
    }
  }

  [[nodiscard]] std::size_t start(std::size_t bucket) const { return starts_[bucket * workers_]; }

 private:
  static constexpr std::uint32_t cells = 4096;

  void lay_out(const std::vector<std::size_t>& sizes, std::size_t workers, std::size_t rows) {
    workers_ = workers;
    starts_.assign(buckets * workers, 0);
    for (std::size_t cell = 0, before = 0; cell < cells; ++cell) {
      const std::size_t bucket = before / (rows / buckets + 1);
      bucket_of_[cell] = static_cast<std::uint8_t>(bucket);
      for (std::size_t worker = 0; worker < workers; ++worker) {
        starts_[bucket * workers + worker] += sizes[worker * cells + cell];
        before += sizes[worker * cells + cell];
      }
    }
    to_offsets(starts_);
  }

  equal_parts<Code> cell_of_;
  std::array<std::uint8_t, cells> bucket_of_{};
  std::size_t workers_ = 0;
  /// Where each worker's rows of each bucket start, bucket by bucket.
  std::vector<std::size_t> starts_;
};

/// Partitions the items into `out`, and sorts each bucket of up to `most_rows`. Returns the others.
template <class Item, class ItemAt>
std::vector<std::span<Item>> sort_small_buckets(const team& workers, std::span<Item> out,
                                                ItemAt item_at, std::size_t most_rows) {
  const bucket_map<decltype(code_of(Item{}))> map(workers, out.size(), item_at);
  workers.split(out.size(), [&](share part) { map.scatter(part, item_at, out.data()); });
  std::vector<std::span<Item>> small;
  std::vector<std::span<Item>> large;
  for (std::size_t b = 0; b < map.buckets; ++b) {
    const std::span bucket = out.subspan(map.start(b), map.start(b + 1) - map.start(b));
    (bucket.size() <= most_rows ? small : large).push_back(bucket);
  }
  workers.for_each(small.size(),
                   [&](std::size_t b) { sort_bucket(small[b].data(), small[b].size()); });
  return large;
}

/// Sorts a bucket that would keep one thread busy long after the others, with one more partition.
template <class Item>
void sort_large_bucket(const team& workers, std::span<Item> bucket) {
  const buffer<Item> copy(bucket.size());
  workers.split(bucket.size(), [&](share part) {
    std::copy(bucket.data() + part.first, bucket.data() + part.last, copy.data() + part.first);
  });
  (void)sort_small_buckets(
      workers, bucket, [items = copy.data()](std::size_t row) { return items[row]; }, unlimited);
}

/// The items `item_at(0)` to `item_at(rows - 1)`, in ascending order.
template <class ItemAt>
auto sorted_items(const context& ctx, std::size_t rows, ItemAt item_at) {
  using item = decltype(item_at(0));
  ctx.note("partition-sort");
  buffer<item> sorted(rows);
  if (rows < ctx.thresholds.parallel_rows) {
    for (std::size_t row = 0; row < rows; ++row) sorted[row] = item_at(row);
    sort_bucket(sorted.data(), rows);
    return sorted;
  }
  const team workers(ctx, rows);
  for (const std::span<item> bucket :
       sort_small_buckets(workers, std::span(sorted.data(), rows), item_at, rows / workers.size()))
    sort_large_bucket(workers, bucket);
  return sorted;
}

}  // namespace kvtool::detail::cpu
