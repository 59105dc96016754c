// The parallel sort: one partition into buckets of about equal size, then a sort of each.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "columns/key_maps.hpp"
#include "cpu/codes.hpp"
#include "cpu/partition.hpp"

namespace kvtool::detail::cpu {

/// A code and 64 bits that travel with it. Sorts keep pairs with one code in their order.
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
/// many rows they turn out to hold. Returns the buckets, which fill `out`.
template <class Item, class ItemAt>
std::vector<std::span<Item>> partition_evenly(const team& workers, std::span<Item> out,
                                              ItemAt item_at) {
  // Few enough that a line of each stays in L1 while rows are scattered.
  constexpr std::size_t buckets = 256;
  constexpr std::uint32_t cells = 4096;
  constexpr std::size_t sample_size = 256;
  const std::size_t rows = out.size();
  const auto range =
      sampled_range(rows, sample_size, [&](std::size_t row) { return code_of(item_at(row)); });
  const equal_parts<decltype(range.span())> cell_of(range.low, range.high, cells);
  const bucket_sizes<cells> in_cells = count_buckets<cells>(
      workers, rows, [=](std::size_t row) { return cell_of(code_of(item_at(row))); });

  std::array<std::uint8_t, cells> bucket_of{};
  bucket_sizes<buckets> sizes(workers.size());
  for (std::size_t cell = 0, before = 0; cell < cells; ++cell) {
    bucket_of[cell] = static_cast<std::uint8_t>(before / (rows / buckets + 1));
    for (std::size_t worker = 0; worker < workers.size(); ++worker) {
      sizes[worker][bucket_of[cell]] += in_cells[worker][cell];
      before += in_cells[worker][cell];
    }
  }
  return scatter(workers, sizes, out, [=, bucket_of = bucket_of.data()](std::size_t row, auto put) {
    const Item item = item_at(row);
    put(bucket_of[cell_of(code_of(item))], item);
  });
}

/// Partitions the items into `out`, and sorts each bucket of up to `most_rows`. Returns the others.
template <class Item, class ItemAt>
std::vector<std::span<Item>> sort_small_buckets(const team& workers, std::span<Item> out,
                                                ItemAt item_at, std::size_t most_rows) {
  std::vector<std::span<Item>> buckets = partition_evenly(workers, out, item_at);
  const auto is_small = [most_rows](std::span<Item> bucket) { return bucket.size() <= most_rows; };
  workers.for_each(buckets.size(), [&](std::size_t b) {
    if (is_small(buckets[b])) sort_bucket(buckets[b].data(), buckets[b].size());
  });
  std::erase_if(buckets, is_small);
  return buckets;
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

struct pair_reader {
  coded_pair operator()(std::size_t row) const { return items[row]; }

  const coded_pair* items;
};

buffer<coded_pair> sorted_pairs(const context& ctx, buffer<coded_pair> items);
/// Each key's code with its value or, if `values` is empty, its row.
buffer<coded_pair> sorted_pairs(const context& ctx, column_view keys, column_view values = {});
/// The same as two columns, in which rows are i64.
column_table in_key_order(const context& ctx, column_view keys, column_view values);

/// For codes that are very uneven and often equal, as those of strings are. Copies `items` to `out`
/// in buckets of ascending codes, cut at the quantiles of a sample. Returns the buckets.
std::vector<std::span<coded_pair>> partition_by_code(const team& workers,
                                                     std::span<const coded_pair> items,
                                                     coded_pair* out);

}  // namespace kvtool::detail::cpu
