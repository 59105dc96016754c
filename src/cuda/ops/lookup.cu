// Look-up: the table is brought into order, and searched. A call that can wait tries the table as
// it is, since it is often a histogram.
#include "cuda/block/cell_index.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 bisect_threads = 128;
constexpr u32 stretches = 64;
constexpr u32 index_threads = 256;

struct answer_writer {
  __device__ void operator()(u64 row, bool is_found, u64 value) const {
    if (found != nullptr) found[row] = is_found ? 1 : 0;
    if (out == nullptr) return;
    if (width == sizeof(u64)) {
      store_once(reinterpret_cast<u64*>(out) + row, is_found ? value : fill);
    } else {
      store_bits(out, width, row, is_found ? value : fill);
    }
  }

  std::byte* out;
  u8* found;
  u64 fill;
  u32 width;
};

template <class Code>
struct code_search {
  [[nodiscard]] __device__ u64 value_at(u64 row) const {
    return values != nullptr ? load_bits(values, answer.width, row) : row;
  }

  key_span<Code> keys;
  row_count size;
  const std::byte* values;
  const Code* queries;
  row_count query_rows;
  answer_writer answer;
  /// For the host: set if the keys do not rise. Null if they are known to.
  u32* disorder;
};

/// The search that needs nothing built. A block keeps the first key of each equal stretch of the
/// table in shared memory, which spares every query the first trips to the cache.
template <class Code, class CodeOf>
__device__ void bisect(const code_search<Code>& job, CodeOf code_of) {
  __shared__ Code firsts[stretches];
  const u64 row = grid_thread();
  const u64 size = job.size();
  const bool asks = row < job.query_rows();
  if (size == 0) {
    if (asks) job.answer(row, false, 0);
    return;
  }
  const u64 stretch = divide_up(size, stretches);
  const auto start_of = [&](u32 index) { return smaller(index * stretch, size - 1); };
  const auto code_at = [&](u64 at) { return code_of(job.keys.data[at]); };
  const Code query = asks ? job.queries[row] : 0;
  if (threadIdx.x < stretches) firsts[threadIdx.x] = code_at(start_of(threadIdx.x));
  __syncthreads();
  const Code code = code_of(query);
  u32 own = 0;
#pragma unroll
  for (u32 step = stretches / 2; step != 0; step /= 2) own += firsts[own + step] < code ? step : 0;
  const Code* keys = job.keys.data + start_of(own);
  const u32 place = partition_point(0U, static_cast<u32>(start_of(own + 1) - start_of(own)),
                                    [&](u32 i) { return code_of(keys[i]) < code; });
  const u64 at = start_of(own) + place;
  const u64 value = job.value_at(at);
  if (asks) job.answer(row, code_at(at) == code, value);
}

/// One launch checks the order and answers the queries, in case it holds. Some blocks do each, so
/// that neither waits for the other.
template <class Code>
__global__ __launch_bounds__(bisect_threads) void bisect_kernel(code_search<Code> job,
                                                                u32 searchers) {
  follow_previous_kernel();
  if (blockIdx.x >= searchers) {
    const u64 size = job.size();
    bool falls = false;
    for (u64 row = grid_thread() - u64{searchers} * bisect_threads + 1; row < size;
         row += u64{gridDim.x - searchers} * bisect_threads) {
      falls |= job.keys[row] < job.keys[row - 1];
    }
    if (__syncthreads_or(falls) != 0 && threadIdx.x == 0) *job.disorder = 1;
  } else if (job.keys.codec.floating) {
    bisect(job, [](Code stored) { return key_codec<Code>::encode_float(stored); });
  } else {
    const Code flip = job.keys.codec.flip;
    bisect(job, [flip](Code stored) { return static_cast<Code>(stored ^ flip); });
  }
}

template <class Code>
void search_by_bisection(context& ctx, const code_search<Code>& job) {
  const u64 searchers = divide_up(job.query_rows.most, bisect_threads);
  const u64 checkers = job.disorder == nullptr
                           ? 0
                           : smaller<u64>(divide_up(job.size.most, u64{2} * bisect_threads),
                                          ctx.resident_blocks(bisect_threads, 0));
  ctx.launch(bisect_kernel<Code>, {searchers + checkers, bisect_threads}, job,
             static_cast<u32>(searchers));
}

/// What building an index has found. It starts as zeros.
struct alignas(table_entry) index_findings {
  u32 fell;
  u32 repeats;
  u32 crowded;
};

template <class Code>
struct indexed_job : code_search<Code> {
  [[nodiscard]] __device__ key_span<Code> table() const {
    return {this->keys.data, this->size(), this->keys.codec};
  }

  cell_index<Code> index;
  index_findings* findings;
};

template <class Code>
__global__ __launch_bounds__(index_threads) void enter_rows_kernel(indexed_job<Code> job) {
  follow_previous_kernel();
  const key_span<Code> keys = job.table();
  const auto row = static_cast<u32>(grid_thread());
  const bool has_pair = row != 0 && row < keys.size;
  const Code code = has_pair ? keys[row] : 1;
  const Code before = has_pair ? keys[row - 1] : 0;
  const bool crowded = row < keys.size && job.index.enter(keys, row, job.value_at(row));
  const auto in_block = [](bool seen) { return __syncthreads_or(seen) != 0 && threadIdx.x == 0; };
  if (in_block(crowded)) job.findings->crowded = 1;
  if (in_block(code == before)) job.findings->repeats = 1;
  if (in_block(code < before)) shared_flag{&job.findings->fell, job.disorder}.set();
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

/// Unlike a memset, it lets the next kernel be set up while it runs.
struct clear_cell {
  __device__ void operator()(u64 cell) const { cells[cell] = {}; }

  cell_rows* cells;
};

template <class Code>
void search_by_cells(context& ctx, const code_search<Code>& job) {
  const u64 rows = job.size.most;
  // One block of memory and one clearing, since a small call would feel more.
  const buffer<table_entry> memory(ctx, 2 * rows + 1);
  auto* fine = typed<cell_rows>(memory.bytes() + rows * sizeof(table_entry));
  cell_rows* coarse = fine + rows;
  const indexed_job<Code> indexed{
      job, {coarse, fine, memory.data()}, reinterpret_cast<index_findings*>(coarse + rows)};
  each_row(ctx, rows + sizeof(index_findings) / sizeof(cell_rows), clear_cell{coarse});
  const auto shape_for = [&](u64 items, u64 waves) {
    return launch_shape{smaller<u64>(divide_up(items, index_threads),
                                     waves * ctx.resident_blocks(index_threads, 0)),
                        index_threads};
  };
  ctx.launch(enter_rows_kernel<Code>, {divide_up(rows, index_threads), index_threads}, indexed);
  ctx.launch(refine_cells_kernel<Code>, shape_for(rows, 1), indexed);
  ctx.launch(find_kernel<Code>, shape_for(job.query_rows.most, 8), indexed);
}

void search_as_sorted(context& ctx, const search_job& job, u32* disorder) {
  const auto width = static_cast<u32>(job.values ? size_of(job.values->type()) : sizeof(u64));
  with_word(job.table.view.type(), [&]<class Code>(Code) {
    const code_search<Code> all{key_span<Code>(job.table.view),
                                {job.table.view.size(), job.table.used},
                                job.values ? job.values->bytes() : nullptr,
                                typed<Code>(job.queries.view.bytes()),
                                {job.queries.view.size(), job.queries.used},
                                {job.out, job.found, job.fill, width},
                                disorder};
    const u64 queries = job.queries.view.size();
    const u64 rows = job.table.view.size();
    // An index costs about as much as bisecting for an eighth of the table's rows.
    if (queries < ctx.thresholds().indexed_queries || queries < rows / 8 || rows == 0 ||
        rows > cell_index<Code>::most_rows) {
      ctx.note("binary-search");
      return search_by_bisection(ctx, all);
    }
    ctx.note("search-index");
    search_by_cells(ctx, all);
  });
}

}  // namespace

void search(context& ctx, const search_job& job) {
  if (job.queries.view.empty()) return;
  if (job.is_sorted || job.table.view.empty()) return search_as_sorted(ctx, job, nullptr);
  if (ctx.may_wait()) {
    const host_visible<u32> disorder(ctx);
    search_as_sorted(ctx, job, disorder.get());
    if (disorder.read() == 0) return;
  }
  const counted_column table(job.table.view, job.table.used);
  scratch_column keys(ctx, table.view.type());
  buffer_sink memory(ctx, job.values ? job.values->type() : dtype::i64);
  index_result firsts(ctx, {job.out != nullptr ? &memory : nullptr});
  outcome distinct(ctx);
  if (job.values) {
    result_column values(ctx, &memory, size_of(job.values->type()));
    reduce(ctx, {table, *job.values}, reduce_op::first, input_order::any, {keys.rows, values},
           distinct);
  } else {
    index_result unwanted(ctx, {});
    describe_groups(ctx, table, input_order::any,
                    {keys.rows, unwanted, unwanted, firsts, unwanted, unwanted}, distinct);
  }
  const row_count size = distinct.rows(table.rows.most);
  search_job ordered = job;
  ordered.table = {keys.memory.view(size.most), size.used};
  if (job.out != nullptr) ordered.values = memory.view(size.most);
  search_as_sorted(ctx, ordered, nullptr);
}

}  // namespace kvtool::detail::gpu
