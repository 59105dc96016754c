// Look-up: the table is brought into order, and searched. A call that can wait tries the table as
// it is, since it is often a histogram.
#include "cuda/block/search_levels.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 search_threads = 512;
constexpr u32 most_segments = 1024;

struct answer_writer {
  __device__ void operator()(u64 row, bool is_found, u64 value) const {
    store_bits(out, width, row, is_found ? value : fill);
    if (found != nullptr) found[row] = is_found ? 1 : 0;
  }

  std::byte* out;
  u8* found;
  u64 fill;
  u32 width;
};

template <class Code>
struct search_job {
  key_span<Code> keys;
  row_count size;
  const std::byte* values;
  const Code* queries;
  row_count query_rows;
  answer_writer answer;
  /// For the host: set if the keys do not rise. Null if they are known to.
  u32* disorder;
};

/// The search that needs nothing built. A block keeps the last key of each of up to 1,024 equal
/// stretches in shared memory, and bisects only within one. All searches take the same steps.
template <class Code, u32 Together, class CodeOf>
__device__ void bisect(const search_job<Code>& job, u32 searchers, CodeOf code_of) {
  auto& tree = shared_as<search_tree<Code, most_segments>>();
  const u64 size = job.size();
  const u64 rows = job.query_rows();
  const u64 stretch = larger<u64>(1, divide_up(size, most_segments));
  const u32 depth = size == 0 ? 0 : bit_width(divide_up(size, stretch) - 1);
  const auto query = [&](u64 first, u32 i) {
    return load_once(job.queries + smaller(first + i * search_threads, larger<u64>(rows, 1) - 1));
  };
  u64 first = u64{blockIdx.x} * search_threads * Together + threadIdx.x;
  Code codes[Together];
#pragma unroll
  for (u32 i = 0; i < Together; ++i) codes[i] = query(first, i);
#pragma unroll
  for (u32 turn = 0; turn < most_segments; turn += search_threads) {
    const u32 segment = turn + threadIdx.x;
    if (size != 0 && segment >> depth == 0)
      tree.set(segment, depth, code_of(job.keys.data[smaller((segment + 1) * stretch, size) - 1]));
  }
  __syncthreads();
  while (first < rows) {
    u32 segments[Together];
    const Code* at[Together];
    for (Code& code : codes) code = code_of(code);
    tree.find(codes, depth, segments);
#pragma unroll
    for (u32 i = 0; i < Together; ++i)
      at[i] = job.keys.data + smaller(segments[i] * stretch, larger(size, stretch) - stretch);
    // The answer stays among the `left` rows from `at` on.
    for (u64 left = stretch; left > 1; left -= left / 2) {
#pragma unroll
      for (u32 i = 0; i < Together; ++i) {
        const Code* next = at[i] + left / 2;
        if (code_of(__ldg(next - 1)) < codes[i]) at[i] = next;
      }
    }
    u64 values[Together] = {};
    bool found[Together] = {};
    if (size != 0) {
#pragma unroll
      for (u32 i = 0; i < Together; ++i) {
        values[i] = load_bits(job.values, job.answer.width, at[i] - job.keys.data);
        found[i] = code_of(__ldg(at[i])) == codes[i];
      }
    }
    const u64 next = first + u64{searchers} * search_threads * Together;
#pragma unroll
    for (u32 i = 0; i < Together; ++i) {
      if (next < rows) codes[i] = query(next, i);
      if (first + i * search_threads < rows)
        job.answer(first + i * search_threads, found[i], values[i]);
    }
    first = next;
  }
}

/// One launch checks the order and answers the queries, in case it holds. Some blocks do each, so
/// that neither waits for the other.
template <class Code, u32 Together>
__global__ __launch_bounds__(search_threads) void bisect_kernel(search_job<Code> job,
                                                                u32 searchers) {
  follow_previous_kernel();
  if (blockIdx.x >= searchers) {
    const u64 size = job.size();
    bool falls = false;
#pragma unroll 4
    for (u64 row = grid_thread() - u64{searchers} * search_threads + 1; row < size;
         row += u64{gridDim.x - searchers} * search_threads) {
      falls |= job.keys[row] < job.keys[row - 1];
    }
    if (__syncthreads_or(falls) != 0 && threadIdx.x == 0) *job.disorder = 1;
  } else if (job.keys.codec.floating) {
    bisect<Code, Together>(job, searchers,
                           [](Code stored) { return key_codec<Code>::encode_float(stored); });
  } else {
    const Code flip = job.keys.codec.flip;
    bisect<Code, Together>(job, searchers,
                           [flip](Code stored) { return static_cast<Code>(stored ^ flip); });
  }
}

template <class Code>
void search_by_bisection(context& ctx, const search_job<Code>& job) {
  constexpr std::size_t shared = sizeof(search_tree<Code, most_segments>);
  const u64 resident = ctx.resident_blocks(search_threads, shared);
  const u64 queries = job.query_rows.most;
  const u32 together = queries > resident * search_threads / 2 ? 4 : 1;
  const auto searchers =
      static_cast<u32>(smaller(divide_up(queries, u64{together} * search_threads), 2 * resident));
  const u64 checkers = job.disorder == nullptr
                           ? 0
                           : smaller(divide_up(job.size.most, u64{4} * search_threads), resident);
  ctx.launch(together == 1 ? bisect_kernel<Code, 1> : bisect_kernel<Code, 4>,
             {searchers + checkers, search_threads, shared}, job, searchers);
}

template <class Code>
struct fill_levels {
  __device__ void operator()(u64 row) const {
    const u64 size = job.size();
    const Code code = row < size ? job.keys[row] : ~Code{0};
    levels.set(row, code, row + 1 >= size);
    if (job.disorder == nullptr || row == 0 || row >= size || code >= job.keys[row - 1]) return;
    // A write to the host is slow, so only one thread makes it.
    if (*fell == 0 && atomicExch(fell, 1) == 0) *job.disorder = 1;
  }

  search_job<Code> job;
  search_levels<Code> levels;
  u32* fell;
};

template <class Code>
__global__ __launch_bounds__(search_threads, 3) void descend_kernel(search_job<Code> job,
                                                                    search_levels<Code> levels,
                                                                    const u32* fell) {
  follow_previous_kernel();
  if (job.disorder != nullptr && *fell != 0) return;
  auto& tree = shared_as<typename search_levels<Code>::top_tree>();
  const u64 size = job.size();
  const u64 rows = job.query_rows();
  const auto query = [&](u64 row) { return row < rows ? load_once(job.queries + row) : Code{0}; };
  Code next = query(grid_thread());
  levels.load(tree);
  __syncthreads();
  const u64 stride = u64{gridDim.x} * search_threads;
  for (u64 row = grid_thread(); row - lane() < rows; row += stride) {
    const Code code = job.keys.codec.encode(next);
    next = query(row + stride);
    const auto place = levels.find(tree, code);
    const bool found = place.is_equal && place.row < size;
    if (row < rows)
      job.answer(row, found, found ? load_bits(job.values, job.answer.width, place.row) : 0);
  }
}

template <class Code>
void search_by_levels(context& ctx, const search_job<Code>& job) {
  search_levels<Code> levels(job.size.most);
  const buffer<Code> entries(ctx, levels.entries());
  levels.lay_in(entries.data());
  const auto fell = zeroed<u32>(ctx, job.disorder != nullptr ? 1 : 0);
  each_row(ctx, levels.rows(), fill_levels<Code>{job, levels, fell.data()});
  constexpr std::size_t shared = sizeof(typename search_levels<Code>::top_tree);
  const u64 blocks = smaller<u64>(ctx.resident_blocks(search_threads, shared) * 3 / 4,
                                  divide_up(job.query_rows.most, search_threads));
  ctx.launch(descend_kernel<Code>, {blocks, search_threads, shared}, job, levels, fell.data());
}

void search(context& ctx, const lookup_job& job, u32* disorder) {
  const auto width = static_cast<u32>(size_of(job.values.type()));
  with_word(job.keys.view.type(), [&]<class Code>(Code) {
    const search_job<Code> all{key_span<Code>(job.keys.view),
                               job.keys.rows,
                               job.values.bytes(),
                               typed<Code>(job.queries.view.bytes()),
                               job.queries.rows,
                               {job.out, job.found, job.fill, width},
                               disorder};
    const u64 queries = job.queries.rows.most;
    // An index costs about as much as bisecting for a quarter of the table's rows.
    if (queries < ctx.thresholds().indexed_queries || queries < job.keys.rows.most / 4 ||
        job.keys.rows.most == 0) {
      ctx.note("binary-search");
      return search_by_bisection(ctx, all);
    }
    ctx.note("search-index");
    search_by_levels(ctx, all);
  });
}

}  // namespace

void lookup(context& ctx, const lookup_job& job) {
  if (job.queries.view.empty()) return;
  if (job.keys.view.empty()) return search(ctx, job, nullptr);
  if (ctx.may_wait()) {
    const host_visible<u32> disorder(ctx);
    search(ctx, job, disorder.get());
    if (disorder.read() == 0) return;
  }
  const std::size_t rows = job.keys.rows.most;
  scratch_column keys(ctx, job.keys.view.type());
  scratch_column values(ctx, job.values.type());
  outcome firsts(ctx);
  reduce(ctx, {job.keys, job.values}, reduce_op::first, input_order::any, {keys.rows, values.rows},
         firsts);
  const row_count size = firsts.rows(rows);
  lookup_job ordered = job;
  ordered.keys = {keys.memory.view(size.most), size.used};
  ordered.values = values.memory.view(size.most);
  search(ctx, ordered, nullptr);
}

}  // namespace kvtool::detail::gpu
