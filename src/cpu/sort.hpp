// The parallel sort: one partition into buckets of about equal size, then a vectorised sort of
// each.
#pragma once

#include <array>
#include <cstdint>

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
  const bucket_map<decltype(code_of(item{}))> map(workers, rows, item_at);
  workers.split(rows, [&](share part) { map.scatter(part, item_at, sorted.data()); });
  workers.for_each(map.buckets, [&](std::size_t bucket) {
    sort_bucket(sorted.data() + map.start(bucket), map.start(bucket + 1) - map.start(bucket));
  });
  return sorted;
}

}  // namespace kvtool::detail::cpu
