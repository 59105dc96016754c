#include "cuda/count_leaves.cuh"

#include "cuda/leaf_tally.cuh"
#include "cuda/look_back.cuh"
#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 copy_threads = 256;

/// Without offsets, all the keys are one leaf.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_order_kernel(
    key_span<Code> keys, const u64* offsets, tile_chain chain, count_rows<Code> out) {
  const u32 leaf = chain.take_tile();
  if (offsets != nullptr) {
    keys.data += offsets[leaf];
    keys.size = offsets[leaf + 1] - offsets[leaf];
  }
  if (keys.size == 0) {
    chain.publish(leaf, 0);
    (void)chain.rows_before(leaf, 0);
    return;
  }
  const leaf_tally<Code, Threads> tally(keys, [&](u32 rows) { chain.publish(leaf, rows); });
  const u64 first = chain.rows_before(leaf, tally.rows());
#pragma unroll 6
  for (u32 row = threadIdx.x; row < tally.rows(); row += Threads) {
    out.put(first + row, tally.key(row), tally.count(row));
  }
}

/// A sorted oversized leaf goes through in pieces, and a key that spans two of them is joined up.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_place_kernel(
    Code* codes, u32* counts, leaf_list<Code> leaves, u64* leaf_rows) {
  const u32 leaf = blockIdx.x;
  const u64 size = leaves.rows(leaf);
  if (size == 0 || leaves.one_key(leaf)) {
    if (threadIdx.x == 0) leaf_rows[leaf] = size != 0 ? 1 : 0;
    return;
  }
  codes += leaves.offsets[leaf];
  counts += leaves.offsets[leaf];
  u32 rows = 0;
  for (u32 first = 0; first < size; first += leaves.capacity) {
    const leaf_tally<Code, Threads> tally(
        key_span<Code>(codes + first, smaller<u64>(size - first, leaves.capacity)), [](u32) {});
    __syncthreads();
    const bool continues = rows != 0 && codes[rows - 1] == tally.key(0);
    if (continues) --rows;
    for (u32 row = threadIdx.x; row < tally.rows(); row += Threads) {
      if (row == 0 && continues) {
        counts[rows] += tally.count(0);
      } else {
        codes[rows + row] = tally.key(row);
        counts[rows + row] = tally.count(row);
      }
    }
    rows += tally.rows();
    __syncthreads();
  }
  if (threadIdx.x == 0) leaf_rows[leaf] = rows;
}

template <class Code>
__global__ __launch_bounds__(copy_threads) void gather_rows_kernel(
    const Code* __restrict__ codes, const u32* __restrict__ counts, leaf_list<Code> leaves,
    const u64* first_rows, count_rows<Code> out) {
  const u64 from = leaves.offsets[blockIdx.x];
  const u64 to = first_rows[blockIdx.x];
  const auto rows = static_cast<u32>(first_rows[blockIdx.x + 1] - to);
  if (rows == 1) {
    if (threadIdx.x == 0) out.put(to, codes[from], leaves.rows(blockIdx.x));
    return;
  }
#pragma unroll 4
  for (u32 row = threadIdx.x; row < rows; row += copy_threads) {
    out.put(to + row, __ldg(codes + from + row), __ldg(counts + from + row));
  }
}

template <class Code>
struct oversized_rows {
  __device__ void operator()(u64 leaf) const {
    sizes[leaf] = leaf < leaves.size && leaves.oversized(leaf) ? leaves.rows(leaf) : 0;
  }

  leaf_list<Code> leaves;
  u64* sizes;
};

/// Copies the oversized leaves between two layouts. `packed` has no room for the others.
template <class Code>
__global__ __launch_bounds__(copy_threads) void copy_oversized_kernel(
    const u64* packed, const Code* __restrict__ from, const u64* from_offsets, Code* __restrict__ to,
    const u64* to_offsets) {
  const u64 rows = packed[blockIdx.x + 1] - packed[blockIdx.x];
  if (rows == 0) return;
  from += from_offsets[blockIdx.x];
  to += to_offsets[blockIdx.x];
#pragma unroll 8
  for (u64 row = threadIdx.x; row < rows; row += copy_threads) to[row] = from[row];
}

template <class Code>
std::size_t run_in_order(context& ctx, key_span<Code> keys, const u64* offsets, std::size_t leaves,
                         count_table& out) {
  const count_rows<Code> rows = out.reserve<Code>(keys.size);
  const chain_storage links(ctx, leaves);
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_order_kernel<Code, threads.value>,
               {leaves, threads.value, leaf_tile<Code, threads.value>::shared_bytes}, keys, offsets,
               links.chain(), rows);
  });
  return links.outcome().rows;
}

}  // namespace

template <class Code>
std::size_t count_one_leaf(context& ctx, key_span<Code> keys, count_table& out) {
  ctx.note("one-block");
  return run_in_order(ctx, keys, nullptr, 1, out);
}

template <class Code>
std::size_t count_leaves_in_order(context& ctx, const partitioned<Code>& input, std::size_t rows,
                                  count_table& out) {
  ctx.note("leaves-in-order");
  return run_in_order(ctx, key_span<Code>(input.codes.data(), rows), input.offsets.data(),
                      input.leaves().size, out);
}

template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-place");
  const leaf_list<Code> leaves = input.leaves();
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
             leaves, first_rows.data(), out.reserve<Code>(rows));
  ctx.wait();
  return rows;
}

template <class Code>
void sort_oversized_leaves(context& ctx, const partitioned<Code>& input) {
  ctx.note("oversized-leaves");
  const leaf_list<Code> leaves = input.leaves();
  const buffer<u64> packed(ctx, leaves.size + std::size_t{1});
  each_row(ctx, packed.size(), oversized_rows<Code>{leaves, packed.data()});
  running_totals(ctx, packed.data(), packed.size());
  // Their ranges are disjoint and ascending, so one sort of them all keeps each in its place.
  Code* spare = input.spare.data();
  ctx.launch(copy_oversized_kernel<Code>, {leaves.size, copy_threads}, packed.data(),
             input.codes.data(), leaves.offsets, spare, packed.data());
  const Code* sorted = sort_in_either(ctx, spare, spare + input.oversized.rows, input.oversized.rows);
  ctx.launch(copy_oversized_kernel<Code>, {leaves.size, copy_threads}, packed.data(), sorted,
             packed.data(), input.codes.data(), leaves.offsets);
}

#define KVTOOL_INSTANTIATE(Code)                                                              \
  template std::size_t count_one_leaf(context&, key_span<Code>, count_table&);                \
  template std::size_t count_leaves_in_order(context&, const partitioned<Code>&, std::size_t, \
                                             count_table&);                                   \
  template std::size_t count_leaves_in_place(context&, const partitioned<Code>&, count_table&); \
  template void sort_oversized_leaves(context&, const partitioned<Code>&)
KVTOOL_INSTANTIATE(u32);
KVTOOL_INSTANTIATE(u64);

}  // namespace kvtool::detail::gpu
