// Look-up. A table that is too large for a block is grouped and then searched, but a call that can
// wait first tries it as it is, since it is often a histogram.
#include "cuda/ops/operations.cuh"
#include "cuda/plan/limits.cuh"
#include "cuda/search/cell_index.cuh"
#include "cuda/search/narrow_table.cuh"
#include "cuda/search/shared_table.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 bisect_threads = 128;
constexpr u32 index_threads = 256;

/// The search that needs nothing built. A block keeps the first key of each equal stretch of the
/// table in shared memory, which spares every query the first trips to the cache. The blocks after
/// the `searchers` check the order meanwhile.
template <class Code, class CodeOf>
__device__ void bisect(const code_search<Code>& job, u32 searchers, CodeOf code_of) {
  __shared__ Code firsts[code_search<Code>::stretches];
  const u64 row = grid_thread();
  const u64 size = job.size();
  const bool asks = blockIdx.x < searchers && row < job.query_rows();
  if (size == 0) {
    if (asks) job.answer(row, false, 0);
    return;
  }
  const Code query = asks ? job.queries[row] : 0;
  if (!job.may_be_sorted(firsts)) return;
  if (blockIdx.x >= searchers) {
    bool falls = false;
    for (u64 at = row - u64{searchers} * bisect_threads + 1; at < size;
         at += u64{gridDim.x - searchers} * bisect_threads) {
      falls |= code_of(job.keys[at]) < code_of(job.keys[at - 1]);
    }
    if (__syncthreads_or(falls) != 0 && threadIdx.x == 0) job.disorder->is_found = 1;
    return;
  }
  const Code code = code_of(query);
  u32 own = 0;
#pragma unroll
  for (u32 step = job.stretches / 2; step != 0; step /= 2)
    own += firsts[own + step] < code ? step : 0;
  const u64 first = job.stretch_start(own);
  const Code* keys = job.keys + first;
  const u32 place = partition_point(0U, static_cast<u32>(job.stretch_start(own + 1) - first),
                                    [&](u32 i) { return code_of(keys[i]) < code; });
  const u64 value = job.payload(first + place);
  if (asks) job.answer(row, code_of(keys[place]) == code, value);
}

template <class Code>
__global__ __launch_bounds__(bisect_threads) void bisect_kernel(code_search<Code> job,
                                                                u32 searchers) {
  follow_previous_kernel();
  if (job.codec.floating) {
    bisect(job, searchers, [](Code key) { return key_codec<Code>::encode_float(key); });
  } else {
    bisect(job, searchers, [flip = job.codec.flip](Code key) { return key ^ flip; });
  }
}

template <class Code>
void search_by_bisection(context& ctx, const code_search<Code>& job) {
  ctx.note("binary-search");
  const u64 searchers = divide_up(job.query_rows.most, bisect_threads);
  const u64 checkers = job.disorder == nullptr
                           ? 0
                           : smaller<u64>(divide_up(job.size.most, u64{2} * bisect_threads),
                                          ctx.resident_blocks(bisect_threads, 0));
  ctx.launch(bisect_kernel<Code>, {searchers + checkers, bisect_threads}, job,
             static_cast<u32>(searchers));
}

/// What building an index has found.
struct alignas(table_entry) index_findings {
  u32 fell;
  u32 repeats;
  u32 crowded;
};

template <class Code>
struct indexed_job : code_search<Code> {
  cell_index<Code> index;
  index_findings* findings;
};

template <class Code>
__global__ __launch_bounds__(index_threads) void clear_cells_kernel(indexed_job<Code> job) {
  follow_previous_kernel();
  const bool fell = job.disorder != nullptr && !job.may_be_sorted(nullptr);
  if (grid_thread() == 0) *job.findings = {fell ? 1U : 0U, 0, 0};
  const u64 cells = fell ? 0 : larger<u64>(job.size(), 1);
  for (u64 cell = grid_thread(); cell < cells; cell += u64{gridDim.x} * index_threads)
    job.index.coarse[cell] = {};
}

template <class Code>
__global__ __launch_bounds__(index_threads) void enter_rows_kernel(indexed_job<Code> job) {
  follow_previous_kernel();
  const key_span<Code> keys = job.table();
  const auto row = static_cast<u32>(grid_thread());
  const bool has_pair = row != 0 && row < keys.size;
  const Code code = has_pair ? keys[row] : 1;
  const Code before = has_pair ? keys[row - 1] : 0;
  const bool crowded = row < keys.size && job.index.enter(keys, row, job.payload(row));
  const auto in_block = [](bool seen) { return __syncthreads_or(seen) != 0 && threadIdx.x == 0; };
  if (in_block(crowded)) job.findings->crowded = 1;
  if (in_block(code == before)) job.findings->repeats = 1;
  if (in_block(code < before)) shared_flag{&job.findings->fell, &job.disorder->is_found}.set();
}

template <class Code>
__global__ __launch_bounds__(index_threads) void refine_cells_kernel(indexed_job<Code> job) {
  follow_previous_kernel();
  if (job.findings->fell != 0 || job.findings->crowded == 0) return;
  const key_span<Code> keys = job.table();
  const auto cell_of = job.index.cells_of(keys, {0, static_cast<u32>(keys.size)});
  for (u64 row = grid_thread(); row < keys.size; row += u64{gridDim.x} * index_threads)
    job.index.refine(keys, cell_of, static_cast<u32>(row));
}

template <class Code>
__global__ __launch_bounds__(index_threads,
                             resident_threads /
                                 index_threads) void find_kernel(indexed_job<Code> job) {
  follow_previous_kernel();
  const index_findings findings = *job.findings;
  if (findings.fell != 0) return;
  const key_span<Code> keys = job.table();
  const u64 rows = job.query_rows();
  const u64 stride = u64{gridDim.x} * index_threads;
  const auto query = [&](u64 row) { return row < rows ? load_once(job.queries + row) : Code{0}; };
  Code next = query(grid_thread());
  // Without rows there is one cell, which is empty.
  const auto cell_of = keys.size == 0 ? equal_cells<Code>(0, 0, 1)
                                      : job.index.cells_of(keys, {0, static_cast<u32>(keys.size)});
  for (u64 row = grid_thread(); row < rows; row += stride) {
    const Code code = keys.codec.encode(next);
    next = query(row + stride);
    u64 value = 0;
    const bool found = job.index.find(keys, cell_of, code, findings.repeats != 0, value);
    job.answer(row, found, value);
  }
}

template <class Code>
void search_by_cells(context& ctx, const code_search<Code>& job) {
  ctx.note("search-index");
  const u64 rows = job.size.most;
  // One block of memory, since a small call would feel more.
  const buffer<table_entry> memory(ctx, 2 * rows + 1);
  auto* fine = typed<cell_rows>(memory.bytes() + rows * sizeof(table_entry));
  cell_rows* coarse = fine + rows;
  const indexed_job<Code> indexed{
      job, {coarse, fine, memory.data()}, reinterpret_cast<index_findings*>(coarse + rows)};
  const auto shape_for = [&](u64 items, u64 waves) {
    return launch_shape{smaller<u64>(divide_up(items, index_threads),
                                     waves * ctx.resident_blocks(index_threads, 0)),
                        index_threads};
  };
  const auto launch = [&](auto kernel, launch_shape shape) {
    // A grid of several waves takes long even to do nothing.
    if (shape.blocks <= ctx.resident_blocks(index_threads, 0) || !job.sample_falls(ctx))
      ctx.launch(kernel, shape, indexed);
  };
  launch(clear_cells_kernel<Code>, shape_for(rows, 1));
  launch(enter_rows_kernel<Code>, {divide_up(rows, index_threads), index_threads});
  launch(refine_cells_kernel<Code>, shape_for(rows, 1));
  launch(find_kernel<Code>, shape_for(job.query_rows.most, 8));
}

template <class Code>
struct answer_match {
  __device__ void operator()(u64 row) const {
    const u32 match = matches[row];
    job.answer(row, match != 0, match != 0 && job.out != nullptr ? job.payload(~match) : 0);
  }

  code_search<Code> job;
  const u32* matches;
};

/// The table and its queries are partitioned together, and meet in the leaves.
template <class Code>
void search_by_partition(context& ctx, const code_search<Code>& job, column_view table) {
  ctx.note("partitioned-search");
  const u64 queries = job.query_rows.most;
  const buffer<u32> matches(ctx, queries);
  const outcome unused(ctx);
  group(ctx,
        {.keys = {table, job.size.used},
         .more_keys = {{table.type(), reinterpret_cast<const std::byte*>(job.queries), queries},
                       job.query_rows.used},
         .matches = matches.data()},
        unused.ref());
  each_row(ctx, job.query_rows, answer_match<Code>{job, matches.data()});
}

template <class Code>
void search_codes(context& ctx, code_search<Code> job, column_view table, bool is_sorted) {
  const u64 queries = job.query_rows.most;
  const u64 rows = table.size();
  // An index costs about as much as bisecting for an eighth of the table's rows.
  const bool indexes = queries >= ctx.thresholds().indexed_queries && queries >= rows / 8 &&
                       rows != 0 && rows <= cell_index<Code>::most_rows;
  // With no grouping to hide its launches behind, it takes twice the queries.
  const bool indexes_at_once = indexes && queries / 2 >= ctx.thresholds().indexed_queries;
  const u32 threads = has_full_blocks(ctx) ? full_threads : compact_threads;
  if ((indexes_at_once || !is_sorted) &&
      rows <= smaller<u64>(threads * tile_items, ctx.thresholds().leaf_rows)) {
    ctx.note("shared-table");
    return with_block_threads(ctx, [&](auto block) {
      constexpr std::size_t bytes = sizeof(typename row_numbers<Code, block.value>::storage);
      ctx.launch(
          search_in_blocks_kernel<Code, block.value>,
          {smaller<u64>(divide_up(queries, threads), ctx.resident_blocks(2 * threads, bytes)),
           threads, bytes},
          job);
    });
  }
  const auto search_as_sorted = indexes_at_once ? search_by_cells<Code> : search_by_bisection<Code>;
  if (is_sorted) return search_as_sorted(ctx, job);
  const host_visible<table_disorder> disorder(ctx);
  if (ctx.may_wait()) {
    job.disorder = disorder.get();
    search_as_sorted(ctx, job);
    const bool has_sample = job.sample_falls(ctx);
    if (!has_sample && disorder.read().is_found == 0) return;
    job.disorder = nullptr;
    if (has_sample && search_narrow_table(ctx, job, disorder.get()->sample)) return;
    // An index that is beyond the cache serves fewer queries well.
    const u64 ratio = ctx.thresholds().partitioned_queries * (rows >> 22 == 0 ? 1 : 2);
    if (queries <= rows * ratio && (rows + queries) >> 32 == 0)
      return search_by_partition(ctx, job, table);
  }
  const u32 width = index_width(rows);
  const buffer<Code> keys(ctx, rows);
  const buffer<std::byte> origins(ctx, job.out != nullptr ? rows * width : 0);
  const outcome distinct(ctx);
  group(ctx,
        {.keys = {table, job.size.used},
         .distinct = keys.bytes(),
         .fold = {reduce_op::min, index_dtype(width), origins.data()}},
        distinct.ref());
  job.keys = keys.data();
  job.size = distinct.rows(rows);
  job.origins = {origins.data(), width};
  indexes ? search_by_cells(ctx, job) : search_by_bisection(ctx, job);
}

}  // namespace

void search(context& ctx, const search_job& job) {
  if (job.queries.view.empty()) return;
  const column_view table = job.table.view;
  with_word(table.type(), [&]<class Code>(Code) {
    search_codes<Code>(ctx,
                       {.keys = typed<Code>(table.bytes()),
                        .codec = key_codec<Code>(kind_of(table.type())),
                        .size = {table.size(), job.table.used},
                        .origins = {},
                        .values = job.values ? job.values->bytes() : nullptr,
                        .width = static_cast<u32>(job.values ? size_of(job.values->type()) : 8),
                        .queries = typed<Code>(job.queries.view.bytes()),
                        .query_rows = {job.queries.view.size(), job.queries.used},
                        .out = job.out,
                        .found = job.found,
                        .fill = job.fill},
                       table, job.is_sorted || table.empty());
  });
}

}  // namespace kvtool::detail::gpu
