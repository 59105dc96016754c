#include "cuda/even/count_leaves.cuh"

#include "cuda/block/look_back.cuh"
#include "cuda/even/leaf_tally.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 copy_threads = 256;

template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_order_kernel(const Code* codes,
                                                                           const u64* offsets,
                                                                           tile_chain chain,
                                                                           count_rows<Code> out) {
  follow_previous_kernel();
  const u32 leaf = chain.take_tile();
  const key_span<Code> keys(codes + offsets[leaf], offsets[leaf + 1] - offsets[leaf]);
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

/// Leaves keys and counts at the start of each leaf.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_place_kernel(Code* codes, u32* counts,
                                                                           const u64* offsets,
                                                                           u64* leaf_rows) {
  follow_previous_kernel();
  const u64 first = offsets[blockIdx.x];
  const u64 size = offsets[blockIdx.x + 1] - first;
  if (size == 0) return;
  const leaf_tally<Code, Threads> tally(key_span<Code>(codes + first, size), [](u32) {});
  __syncthreads();
  tally.for_each([&](u32 row, Code code, u32 count) {
    codes[first + row] = code;
    counts[first + row] = count;
  });
  if (threadIdx.x == 0) leaf_rows[blockIdx.x] = tally.rows();
}

template <class Code>
__global__ __launch_bounds__(copy_threads) void gather_rows_kernel(const Code* __restrict__ codes,
                                                                   const u32* __restrict__ counts,
                                                                   const u64* offsets,
                                                                   const u64* first_rows,
                                                                   count_rows<Code> out) {
  follow_previous_kernel();
  const u64 from = offsets[blockIdx.x];
  const u64 to = first_rows[blockIdx.x];
  const auto rows = static_cast<u32>(first_rows[blockIdx.x + 1] - to);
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

}  // namespace

template <class Code>
std::size_t count_leaves_in_order(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-order");
  const count_rows<Code> rows = out.reserve<Code>(input.codes.size());
  const chain_storage links(ctx, input.leaves());
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_order_kernel<Code, threads.value>,
               {input.leaves(), threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               input.codes.data(), input.offsets.data(), links.chain(), rows);
  });
  return links.outcome().rows;
}

template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-place");
  const u32 leaves = input.leaves();
  u32* counts = typed<u32>(input.spare.bytes());
  const auto first_rows = zeroed<u64>(ctx, leaves + std::size_t{1});
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_place_kernel<Code, threads.value>,
               {leaves, threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               input.codes.data(), counts, input.offsets.data(), first_rows.data());
  });
  running_totals(ctx, first_rows.data(), first_rows.size());
  const std::size_t rows = ctx.read(first_rows.data() + leaves);
  ctx.launch(gather_rows_kernel<Code>, {leaves, copy_threads}, input.codes.data(), counts,
             input.offsets.data(), first_rows.data(), out.reserve<Code>(rows));
  ctx.wait();
  return rows;
}

template std::size_t count_leaves_in_order(context&, const partitioned<u32>&, count_table&);
template std::size_t count_leaves_in_order(context&, const partitioned<u64>&, count_table&);
template std::size_t count_leaves_in_place(context&, const partitioned<u32>&, count_table&);
template std::size_t count_leaves_in_place(context&, const partitioned<u64>&, count_table&);

}  // namespace kvtool::detail::gpu
