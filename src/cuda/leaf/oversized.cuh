// A leaf with more rows than a block can sort at once, which an unlucky sample leaves now and then.
// Its block takes the keys in rounds, smallest first, and reads the whole leaf in each.
#pragma once

#include "cuda/leaf/block_sort.cuh"
#include "cuda/leaf/group_writer.cuh"

namespace kvtool::detail::gpu {

template <class Code, u32 Threads>
class oversized_leaf {
  using sorter_type = block_sort<Code, Threads>;

 public:
  __device__ oversized_leaf(typename sorter_type::storage& shared, piece_list<Threads> pieces,
                            const partition_layout<Code>& layout, leaf_extent<Code> extent)
      : sorter_(shared),
        counters_(shared.words + sorter_type::slots / 2),
        pieces_(pieces),
        layout_(layout),
        extent_(extent) {}

  /// Writes the groups from `group` on, and returns the number of the next.
  __device__ u64 write(const group_writer<Code>& out, u64 group) {
    Code floor = extent_.low;
    for (u64 position = extent_.position; position != extent_.position + extent_.rows;) {
      const u32 keys = find_least_keys(floor);
      for (u32 key = threadIdx.x; key < keys; key += Threads) counters_[key] = 0;
      for_rows_of(keys, [&](u32 key, u64) { atomic_add(counters_ + key, 1); });
      position += write_groups(out, keys, group, position);
      __syncthreads();
      if (layout_.groups.wanted() || layout_.payload_width != 0)
        for_rows_of(keys, [&](u32 key, u64 slot) {
          if (layout_.groups.wanted()) layout_.groups.put(slot, group + key);
          if (const u32 width = layout_.payload_width; width != 0) {
            store_bits(out.sorted, width, atomic_add(counters_ + key, 1),
                       load_bits(layout_.last().payload, width, slot));
          }
        });
      group += keys;
      floor = sorter_.codes()[keys - 1] + 1;
    }
    return group;
  }

 private:
  [[nodiscard]] __device__ Code code_at(u64 slot) const {
    return load<Code>(layout_.last().codes, slot);
  }

  /// Leaves the least distinct codes from `floor` on in the lower half of the sorter's room. Rows
  /// are gathered beside the least so far, and sorted with them when the room is over half full.
  __device__ u32 find_least_keys(Code floor) {
    __shared__ u32 gathered;
    const u32 half = layout_.most_leaf_rows / 2;
    u32 kept = 0;
    for (u64 skip = 0; skip < extent_.rows;) {
      const auto batch =
          static_cast<u32>(smaller<u64>(layout_.most_leaf_rows - kept, extent_.rows - skip));
      if (threadIdx.x == 0) gathered = kept;
      pieces_.for_rows(skip, batch, [&](u32, u64 slot) {
        if (const Code code = code_at(slot); code >= floor)
          sorter_.codes()[atomicAdd(&gathered, 1)] = code;
      });
      skip += batch;
      __syncthreads();
      const u32 size = kept = gathered;
      __syncthreads();
      if (size <= half && skip != extent_.rows) continue;
      sorter_.sort(size, extent_.low, extent_.splitter);
      Code mine[tile_items];
      u32 heads = 0;
#pragma unroll
      for (u32 i = 0; i < tile_items; ++i) {
        const u32 at = threadIdx.x * tile_items + i;
        mine[i] = sorter_[smaller(at, size - 1)];
        if (at < size && (at == 0 || sorter_[at - 1] != mine[i])) heads |= 1U << i;
      }
      // The scan's barrier also parts the reads above from the writes below.
      prefix<u32> places = block_prefix_sum<Threads, u32>(__popc(heads));
#pragma unroll
      for (u32 i = 0; i < tile_items; ++i) {
        if ((heads >> i & 1U) != 0) sorter_.codes()[places.before++] = mine[i];
      }
      kept = smaller(places.total, half);
      __syncthreads();
    }
    return kept;
  }

  /// Calls `visit(key's number, slot)` for the rows that have one of the kept keys. Starts and ends
  /// with a barrier.
  template <class Visit>
  __device__ void for_rows_of(u32 keys, Visit visit) const {
    constexpr u32 most_listed = 1U << 30;
    const Code* kept = sorter_.codes();
    for (u64 skip = 0; skip < extent_.rows; skip += most_listed) {
      pieces_.for_rows(skip, most_listed, [&](u32, u64 slot) {
        const Code code = code_at(slot);
        const u32 key = partition_point(0U, keys, [&](u32 i) { return kept[i] < code; });
        if (key < keys && kept[key] == code) visit(key, slot);
      });
    }
    __syncthreads();
  }

  /// Turns each key's count into its position. Returns their rows.
  __device__ u64 write_groups(const group_writer<Code>& out, u32 keys, u64 group, u64 position) {
    const u32 first = smaller(keys, threadIdx.x * tile_items / 2);
    const u32 end = smaller(keys, first + tile_items / 2);
    u64 rows = 0;
    for (u32 key = first; key < end; ++key) rows += counters_[key];
    const prefix<u64> sums = block_prefix_sum<Threads>(rows);
    position += sums.before;
    for (u32 key = first; key < end; ++key) {
      const u64 count = counters_[key];
      out.put(group + key, sorter_.codes()[key], count, position);
      counters_[key] = position;
      position += count;
    }
    return sums.total;
  }

  sorter_type sorter_;
  u64* counters_;
  piece_list<Threads> pieces_;
  const partition_layout<Code>& layout_;
  leaf_extent<Code> extent_;
};

}  // namespace kvtool::detail::gpu
