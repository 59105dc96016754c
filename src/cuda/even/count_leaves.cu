#include "cuda/even/count_leaves.cuh"

#include "cuda/block/look_back.cuh"
#include "cuda/even/leaf_tally.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 copy_threads = 256;

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_order_kernel(key_span<Code> keys,
                                                                           const u64* offsets,
                                                                           tile_chain chain,
                                                                           count_rows<Code> out) {
  follow_previous_kernel();
  const u32 leaf = chain.take_tile();
  keys.data += offsets[leaf];
  keys.size = offsets[leaf + 1] - offsets[leaf];
  if (keys.size == 0) {
    chain.publish(leaf, 0);
    (void)chain.rows_before(leaf, 0);
    return;
  }
  const leaf_tally<Code, Threads> tally(keys, [&](u32 rows) { chain.publish(leaf, rows); });
  const u64 first = chain.rows_before(leaf, tally.rows());
  out.keys.with_direct_form([&](auto put_key) {
    tally.for_each([&](u32 row, Code code, u32 count) {
      put_key(first + row, code);
      out.counts[first + row] = count;
    });
  });
}

/// Keeps the first row of each run in a sorted leaf, and where the run starts. Returns the runs.
template <class Code, u32 Threads>
__device__ __noinline__ u32 collapse_sorted_leaf(Code* codes, u32* starts, u32 size) {
  constexpr u32 items = 8;
  u32 runs = 0;
  for (u32 tile = 0; tile < size; tile += Threads * items) {
    const u32 first = tile + threadIdx.x * items;
    Code mine[items];
    u32 marks = 0;
    // The row before a tile is overwritten, if ever, with its own key.
    Code previous = first != 0 && first < size ? codes[first - 1] : 0;
    for (u32 i = 0; i < items; ++i) {
      mine[i] = first + i < size ? codes[first + i] : previous;
      if (mine[i] != previous || first + i == 0) marks |= 1U << i;
      previous = mine[i];
    }
    const prefix<u32> found = block_prefix_sum<Threads, u32>(__popc(marks));
    for (u32 i = 0, run = runs + found.before; i < items; ++i) {
      if ((marks >> i & 1U) == 0) continue;
      codes[run] = mine[i];
      starts[run++] = first + i;
    }
    runs += found.total;
    __syncthreads();
  }
  return runs;
}

/// Leaves keys and counts at the start of each leaf. An oversized leaf gets the starts of its runs
/// instead of counts.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_place_kernel(Code* codes, u32* counts,
                                                                           leaf_list leaves,
                                                                           u64* leaf_rows) {
  follow_previous_kernel();
  const u32 leaf = blockIdx.x;
  const u64 size = leaves.rows(leaf);

  codes += leaves.offsets[leaf];
  counts += leaves.offsets[leaf];
  u32 rows = 0;
  if (leaves.oversized(leaf)) {
    rows = collapse_sorted_leaf<Code, Threads>(codes, counts, static_cast<u32>(size));
  } else if (size != 0) {
    const leaf_tally<Code, Threads> tally(key_span<Code>(codes, size), [](u32) {});
    __syncthreads();
    rows = tally.rows();
    tally.for_each([&](u32 row, Code code, u32 count) {
      codes[row] = code;
      counts[row] = count;
    });
  }
  if (threadIdx.x == 0) leaf_rows[leaf] = rows;
}

template <class Code>
__global__ __launch_bounds__(copy_threads) void gather_rows_kernel(const Code* codes,
                                                                   const u32* counts,
                                                                   leaf_list leaves,
                                                                   const u64* first_rows,
                                                                   count_rows<Code> out) {
  follow_previous_kernel();
  const u64 from = leaves.offsets[blockIdx.x];
  const u64 to = first_rows[blockIdx.x];
  const auto rows = static_cast<u32>(first_rows[blockIdx.x + 1] - to);
  const u64 size = leaves.rows(blockIdx.x);
  if (leaves.oversized(blockIdx.x)) {
    for (u32 row = threadIdx.x; row < rows; row += copy_threads) {
      const u64 start = counts[from + row];
      out.put(to + row, codes[from + row],
              (row + 1 < rows ? counts[from + row + 1] : size) - start);
    }
    return;
  }
  constexpr u32 together = 4;
  for (u32 first = threadIdx.x; first < rows; first += together * copy_threads) {
    Code my_codes[together];
    u32 my_counts[together];
#pragma unroll
    for (u32 i = 0; i < together; ++i) {
      const u64 row = from + smaller(first + i * copy_threads, rows - 1);
      my_codes[i] = codes[row];
      my_counts[i] = counts[row];
    }
#pragma unroll
    for (u32 i = 0; i < together; ++i) {
      if (first + i * copy_threads < rows)
        out.put(to + first + i * copy_threads, my_codes[i], my_counts[i]);
    }
  }
}

struct oversized_rows {
  __device__ void operator()(u64 leaf) const {
    sizes[leaf] = leaf < leaves.size && leaves.oversized(leaf) ? leaves.rows(leaf) : 0;
  }

  leaf_list leaves;
  u64* sizes;
};

/// Copies the oversized leaves between two layouts. `packed` has no room for the others.
template <class Code>
__global__ __launch_bounds__(copy_threads) void copy_oversized_kernel(
    const u64* packed, const Code* from, const u64* from_offsets, Code* to, const u64* to_offsets) {
  follow_previous_kernel();
  const u64 rows = packed[blockIdx.x + 1] - packed[blockIdx.x];
  if (rows == 0) return;
  from += from_offsets[blockIdx.x];
  to += to_offsets[blockIdx.x];
#pragma unroll 8
  for (u64 row = threadIdx.x; row < rows; row += copy_threads) to[row] = from[row];
}

}  // namespace

template <class Code>
std::size_t count_leaves_in_order(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-order");
  const key_span<Code> keys(input.codes.data(), input.rows);
  const count_rows<Code> rows = out.reserve<Code>(keys.size);
  const u32 leaves = input.leaves().size;
  const chain_storage links(ctx, leaves);
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_order_kernel<Code, threads.value>,
               {leaves, threads.value, leaf_tile<Code, threads.value>::shared_bytes}, keys,
               input.offsets.data(), links.chain(), rows);
  });
  return links.outcome().rows;
}

template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-place");
  const leaf_list leaves = input.leaves();
  u32* counts = typed<u32>(input.spare.bytes());
  const auto first_rows = zeroed<u64>(ctx, leaves.size + std::size_t{1});
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_place_kernel<Code, threads.value>,
               {leaves.size, threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               input.codes.data(), counts, leaves, first_rows.data());
  });
  running_totals(ctx, first_rows.data(), first_rows.size());
  const std::size_t rows = ctx.read(first_rows.data() + leaves.size);
  ctx.launch(gather_rows_kernel<Code>, {leaves.size, copy_threads}, input.codes.data(), counts,
             leaves, first_rows.data(), out.reserve_exactly<Code>(rows));
  ctx.wait();
  return rows;
}

template <class Code>
void sort_oversized_leaves(context& ctx, const partitioned<Code>& input) {
  ctx.note("oversized-leaves");
  const leaf_list leaves = input.leaves();
  const buffer<u64> packed(ctx, leaves.size + std::size_t{1});
  each_row(ctx, packed.size(), oversized_rows{leaves, packed.data()});
  running_totals(ctx, packed.data(), packed.size());
  // Their ranges are disjoint and ascending, so one sort of them all keeps each in its place.
  Code* spare = input.spare.data();
  ctx.launch(copy_oversized_kernel<Code>, {leaves.size, copy_threads}, packed.data(),
             input.codes.data(), leaves.offsets, spare, packed.data());
  const Code* sorted =
      sort_in_either(ctx, spare, spare + input.oversized.rows, input.oversized.rows);
  ctx.launch(copy_oversized_kernel<Code>, {leaves.size, copy_threads}, packed.data(), sorted,
             packed.data(), input.codes.data(), leaves.offsets);
}

#define KVTOOL_INSTANTIATE(Code)                                                                \
  template std::size_t count_leaves_in_order(context&, const partitioned<Code>&, count_table&); \
  template std::size_t count_leaves_in_place(context&, const partitioned<Code>&, count_table&); \
  template void sort_oversized_leaves(context&, const partitioned<Code>&)
KVTOOL_INSTANTIATE(u32);
KVTOOL_INSTANTIATE(u64);
#undef KVTOOL_INSTANTIATE

}  // namespace kvtool::detail::gpu
