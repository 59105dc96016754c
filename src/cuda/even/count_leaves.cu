#include "cuda/even/count_leaves.cuh"

#include "cuda/block/look_back.cuh"
#include "cuda/even/leaf_tally.cuh"
#include "cuda/partition/grouping.cuh"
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

/// The rows of the oversized leaves, side by side, as the grouping stage has counted them.
template <class Code>
struct oversized_groups {
  /// Where each leaf's rows start among those.
  const u64* packed;
  const Code* codes;
  const u64* offsets;
  row_count groups;
};

/// Leaves keys and counts at the start of each leaf.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void in_place_kernel(
    Code* codes, u32* counts, leaf_list leaves, oversized_groups<Code> large, u64* leaf_rows) {
  follow_previous_kernel();
  const u32 leaf = blockIdx.x;
  const u64 size = leaves.rows(leaf);

  codes += leaves.offsets[leaf];
  counts += leaves.offsets[leaf];
  u32 rows = 0;
  if (leaves.oversized(leaf)) {
    const auto group_at = [&](u64 row) {
      return partition_point(u64{0}, large.groups(), [&](u64 i) { return large.offsets[i] < row; });
    };
    const u64 first = group_at(large.packed[leaf]);
    rows = static_cast<u32>(group_at(large.packed[leaf + 1]) - first);
    for (u32 row = threadIdx.x; row < rows; row += Threads) {
      codes[row] = large.codes[first + row];
      counts[row] = static_cast<u32>(large.offsets[first + row + 1] - large.offsets[first + row]);
    }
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

template <class Code>
__global__ __launch_bounds__(copy_threads) void pack_oversized_kernel(const Code* from,
                                                                      const u64* offsets,
                                                                      const u64* packed, Code* to) {
  follow_previous_kernel();
  const u64 rows = packed[blockIdx.x + 1] - packed[blockIdx.x];
  from += offsets[blockIdx.x];
  to += packed[blockIdx.x];
#pragma unroll 8
  for (u64 row = threadIdx.x; row < rows; row += copy_threads) to[row] = from[row];
}

/// Writes each leaf's rows straight to the result. A slow leaf holds up all later ones.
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

/// Leaves each leaf's rows in its own place, then gathers them: one more move of the result, but
/// no leaf waits for another.
template <class Code>
std::size_t count_leaves_in_place(context& ctx, const partitioned<Code>& input, count_table& out) {
  ctx.note("leaves-in-place");
  const leaf_list leaves = input.leaves();
  u32* counts = typed<u32>(input.spare.bytes());
  const u64 strays = input.oversized.rows;
  const buffer<u64> packed(ctx, strays != 0 ? leaves.size + 1 : 0);
  const buffer<Code> distinct(ctx, strays);
  const buffer<u64> offsets(ctx, strays + 1);
  const outcome grouped(ctx);
  if (strays != 0) {
    ctx.note("oversized-leaves");
    each_row(ctx, packed.size(), oversized_rows{leaves, packed.data()});
    running_totals(ctx, packed.data(), packed.size());
    ctx.launch(pack_oversized_kernel<Code>, {leaves.size, copy_threads}, input.codes.data(),
               leaves.offsets, packed.data(), input.spare.data());
    group(ctx,
          {.keys = column_view(input.spare.data(), strays),
           .distinct = distinct.bytes(),
           .offsets = offsets.data()},
          grouped.ref());
  }
  const oversized_groups<Code> large{packed.data(), distinct.data(), offsets.data(),
                                     grouped.rows(strays)};
  const auto first_rows = zeroed<u64>(ctx, leaves.size + std::size_t{1});
  with_block_threads(ctx, [&](auto threads) {
    ctx.launch(in_place_kernel<Code, threads.value>,
               {leaves.size, threads.value, leaf_tile<Code, threads.value>::shared_bytes},
               input.codes.data(), counts, leaves, large, first_rows.data());
  });
  running_totals(ctx, first_rows.data(), first_rows.size());
  const std::size_t rows = ctx.read(first_rows.data() + leaves.size);
  ctx.launch(gather_rows_kernel<Code>, {leaves.size, copy_threads}, input.codes.data(), counts,
             leaves, first_rows.data(), out.reserve_exactly<Code>(rows));
  ctx.wait();
  return rows;
}

}  // namespace

template <class Code>
std::size_t count_leaves(context& ctx, const partitioned<Code>& input, bool are_alike,
                         count_table& out) {
  return are_alike && input.oversized.rows == 0 && !out.wants_exact_size()
             ? count_leaves_in_order(ctx, input, out)
             : count_leaves_in_place(ctx, input, out);
}

template std::size_t count_leaves(context&, const partitioned<u32>&, bool, count_table&);
template std::size_t count_leaves(context&, const partitioned<u64>&, bool, count_table&);

}  // namespace kvtool::detail::gpu
