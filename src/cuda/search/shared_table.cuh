// One launch, in which each block sorts and indexes a small table for itself.
#pragma once

#include "cuda/block/row_numbers.cuh"
#include "cuda/block/sorted_index.cuh"
#include "cuda/search/code_search.cuh"

namespace kvtool::detail::gpu {

/// Brings the table's distinct codes to the start of shared memory, in order, and notes the first
/// row of each. Returns their number. Ends with a barrier.
template <class Code, u32 Threads>
__device__ u32 sort_table(const code_search<Code>& job, u32 size, u32* first_rows) {
  row_numbers<Code, Threads> numbers(shared_as<typename row_numbers<Code, Threads>::storage>());
  Code codes[tile_items] = {};
  // Registers are too few to keep the codes while they are numbered.
  const auto load_codes = [&] {
    for_items<Threads>(size, [&](u32 item) {
      codes[item] = job.keys[smaller(row_of_item<Threads>(item), size - 1)];
    });
    job.codec.encode_all(codes);
  };
  load_codes();
  for_items<Threads>(size,
                     [&](u32 item) { item_of<Threads>(numbers.codes(), item) = codes[item]; });
  __syncthreads();
  bool falls = false;
  for (u32 row = threadIdx.x + 1; row < size; row += Threads)
    falls |= numbers.codes()[row] <= numbers.codes()[row - 1];
  const bool moves = __syncthreads_or(falls) != 0;
  if (moves) {
    numbers.number(size);
    for (Code& code : codes) code = 0;
    load_codes();
  }
  __syncthreads();
  for (u32 row = threadIdx.x; row < size; row += Threads) first_rows[row] = moves ? ~0U : row;
  __syncthreads();
  if (!moves) return size;
  for_items<Threads>(size, [&](u32 item) {
    if (!has_item<Threads>(item, size)) return;
    numbers.codes()[numbers.key_of(item)] = codes[item];
    atomicMin(first_rows + numbers.key_of(item), row_of_item<Threads>(item));
  });
  __syncthreads();
  return numbers.keys();
}

/// The table has 1 to a tile's rows.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void search_in_blocks_kernel(
    const __grid_constant__ code_search<Code> job) {
  follow_previous_kernel();
  using numbering = row_numbers<Code, Threads>;
  // The index takes the room that the codes leave before the first rows.
  constexpr u32 index_bytes = sizeof(typename numbering::storage) - numbering::slots * sizeof(u32);
  auto* first_rows = reinterpret_cast<u32*>(dynamic_shared() + index_bytes);
  const auto size = static_cast<u32>(job.size());
  const u32 keys = sort_table<Code, Threads>(job, larger(size, 1U), first_rows);
  const u64 rows = job.query_rows();
  const auto cells = static_cast<u32>(
      smaller<u64>(rows / gridDim.x / 4 + 1, (index_bytes - keys * sizeof(Code)) / sizeof(u32)));
  const sorted_index<Code> index(dynamic_shared(), &shared_as<Code>(), keys, cells);
  job.answer_all([&](Code code) { return size != 0 ? index.find(code) : no_bin; },
                 [&](u32 place) { return job.payload(first_rows[place]); });
}

}  // namespace kvtool::detail::gpu
