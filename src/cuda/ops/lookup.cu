// Look-up: the table is brought into order, and searched with the index of sorted_map. A call that
// can wait tries the table as it is, since it is often a histogram.
#include <kvtool/map_view.hpp>

#include <cstdlib>
#include "cuda/block/search_levels.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 search_threads = 512;
constexpr u32 most_segments = 1024;
constexpr u64 least_segment_rows = 32;
constexpr u64 rows_per_cell = 2;

/// One cell in this many tests whether a row of the table lies deep in a crowded cell.
constexpr u64 crowding_test_cells = 64;
constexpr u64 crowded_cell_rows = 32;

/// What building an index found, which decides the search.
struct index_verdict {
  u32 disorder;
  u32 crowded_tests;
};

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
  /// Keys in tight clusters defeat an index, which then only adds to the reads of a bisection.
  [[nodiscard]] __device__ bool is_crowded() const {
    return 4 * verdict->crowded_tests > 3 * (size() / rows_per_cell / crowding_test_cells);
  }

  key_span<Code> keys;
  row_count size;
  const std::byte* values;
  const Code* queries;
  row_count query_rows;
  answer_writer answer;
  /// For the host: set if the keys do not rise. Null if they are known to.
  u32* disorder;
  /// Null unless an index is built.
  index_verdict* verdict;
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
    return __ldcs(job.queries + smaller(first + i * search_threads, larger<u64>(rows, 1) - 1));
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
  if (job.verdict != nullptr && (job.verdict->disorder != 0 || !job.is_crowded())) return;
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
      static_cast<u32>(smaller(divide_up(queries, together * search_threads), 2 * resident));
  const bool checks = job.disorder != nullptr && job.verdict == nullptr;
  const u64 checkers = checks ? smaller(divide_up(job.size.most, 4 * search_threads), resident) : 0;
  ctx.launch(together == 1 ? bisect_kernel<Code, 1> : bisect_kernel<Code, 4>,
             {searchers + checkers, search_threads, shared}, job, searchers);
}

/// Segments have equally many rows, and each has `cells` cells of equal width.
template <class Code, class Value>
struct table_index {
  using layout = map_layout<Code, Value, key_less<Code>>;

  [[nodiscard]] __device__ u64 first_row(u32 segment, u64 size) const {
    return segment * size >> segment_bits;
  }

  /// The map as a search in one segment sees it.
  [[nodiscard]] __device__ layout in_segment(u32 segment, equal_parts<Code> parts, u64 size) const {
    const u64 first = u64{segment} * cells;
    return {codes, values, size, {parts}, lines + first, starts + first, {}};
  }

  Code* codes;
  const Value* values;
  equal_parts<Code>* segments;
  std::size_t* starts;
  typename layout::line* lines;
  u32 segment_bits;
  u32 cells;
};

template <class Code, class Value>
struct code_row {
  __device__ void operator()(u64 row) const {
    const u64 size = job.size();
    if (row < size) {
      index.codes[row] = job.keys[row];
      if (job.disorder != nullptr && row != 0 && job.keys[row] <= job.keys[row - 1] &&
          job.verdict->disorder == 0 && atomicExch(&job.verdict->disorder, 1) == 0) {
        *job.disorder = 1;
      }
    }
    if (row >> index.segment_bits != 0 || size == 0) return;
    const u64 first = index.first_row(static_cast<u32>(row), size);
    const u64 end = larger(first + 1, index.first_row(static_cast<u32>(row) + 1, size));
    index.segments[row] = equal_parts<Code>(job.keys[first], job.keys[end - 1], index.cells);
  }

  search_job<Code> job;
  table_index<Code, Value> index;
};

template <class Code, class Value>
struct fill_cell {
  __device__ void operator()(u64 number) const {
    const u64 size = job.size();
    if (size == 0 || job.verdict->disorder != 0) return;
    const auto segment = static_cast<u32>(number / index.cells);
    const auto cell = static_cast<u32>(number - u64{segment} * index.cells);
    const equal_parts<Code> parts = index.segments[segment];
    const u64 start =
        partition_point(index.first_row(segment, size), index.first_row(segment + 1, size),
                        [&](u64 row) { return parts.inside(index.codes[row]) < cell; });
    index.starts[number] = start;
    const u64 tested = index.first_row(segment, size) + cell * rows_per_cell;
    if (number % crowding_test_cells == 0 &&
        tested + crowded_cell_rows < index.first_row(segment + 1, size) &&
        parts.inside(index.codes[tested]) ==
            parts.inside(index.codes[tested + crowded_cell_rows])) {
      atomicAdd(&job.verdict->crowded_tests, 1);
    }
    if (number + 1 == u64{index.cells} << index.segment_bits) index.starts[number + 1] = size;
    index.lines[number] = line_from(index.in_segment(segment, parts, size), start);
  }

  search_job<Code> job;
  table_index<Code, Value> index;
};

template <class Code, class Value>
__global__ __launch_bounds__(search_threads) void search_kernel(search_job<Code> job,
                                                                table_index<Code, Value> index) {
  follow_previous_kernel();
  constexpr u32 together = 4;
  if (job.verdict->disorder != 0 || job.is_crowded()) return;
  shared_arrays shared;
  auto& tree = *shared.take<search_tree<Code, most_segments>>(1);
  auto* segments = shared.take<equal_parts<Code>>(most_segments);
  const u64 size = job.size();
  const u32 count = 1U << index.segment_bits;
  for (u32 segment = threadIdx.x; segment < count && size != 0; segment += search_threads) {
    segments[segment] = index.segments[segment];
    // A code goes to the first segment that ends at or above it. Segments that have no rows and
    // come first take the least code, which their one line has.
    const u64 end = index.first_row(segment + 1, size);
    tree.set(segment, index.segment_bits, index.codes[larger<u64>(end, 1) - 1]);
  }
  __syncthreads();
  const u64 rows = job.query_rows();
  for (u64 first = u64{blockIdx.x} * search_threads * together + threadIdx.x; first < rows;
       first += u64{gridDim.x} * search_threads * together) {
    Code codes[together];
    u32 found_in[together] = {};
#pragma unroll
    for (u32 i = 0; i < together; ++i)
      codes[i] = __ldcs(job.queries + smaller(first + i * search_threads, rows - 1));
    job.keys.codec.encode_all(codes);
    if (size != 0) tree.find(codes, index.segment_bits, found_in);
#pragma unroll
    for (u32 i = 0; i < together; ++i) {
      if (first + i * search_threads >= rows) break;
      Value value{};
      const bool found =
          size != 0 &&
          map_view<Code, Value>(index.in_segment(found_in[i], segments[found_in[i]], size))
              .try_find(codes[i], value);
      job.answer(first + i * search_threads, found, value);
    }
  }
}

template <class Code, class Value>
void search_with_index(context& ctx, search_job<Code> job, const Value* values) {
  using index_type = table_index<Code, Value>;
  ctx.note("search-index");
  const u64 rows = job.size.most;
  const u32 segment_bits = bit_width(smaller<u64>(most_segments, rows / least_segment_rows) / 2);
  const auto cells = static_cast<u32>((rows / rows_per_cell >> segment_bits) + 1);
  const u64 all_cells = u64{cells} << segment_bits;
  const auto verdict = zeroed<index_verdict>(ctx, 1);
  job.verdict = verdict.data();
  const buffer<Code> codes(ctx, rows);
  const buffer<equal_parts<Code>> segments(ctx, u64{1} << segment_bits);
  const buffer<std::size_t> starts(ctx, all_cells + 1);
  const buffer<typename index_type::layout::line> lines(ctx, all_cells);
  const index_type index{codes.data(), values, segments.data(), starts.data(), lines.data(),
                         segment_bits, cells};
  each_row(ctx, rows, code_row<Code, Value>{job, index});
  each_row(ctx, all_cells, fill_cell<Code, Value>{job, index});
  const std::size_t shared =
      sizeof(search_tree<Code, most_segments>) + most_segments * sizeof(equal_parts<Code>);
  const u64 blocks = smaller<u64>(ctx.resident_blocks(search_threads, shared),
                                  divide_up(job.query_rows.most, u64{4} * search_threads));
  ctx.launch(search_kernel<Code, Value>, {blocks, search_threads, shared}, job, index);
  search_by_bisection(ctx, job);
}

template <class Code>
struct fill_levels {
  __device__ void operator()(u64 row) const {
    const u64 size = job.size();
    const Code code = row < size ? job.keys[row] : ~Code{0};
    levels.set(row, code, row + 1 >= size);
    const bool falls =
        job.disorder != nullptr && row != 0 && row < size && code < job.keys[row - 1];
    if (falls && (job.verdict == nullptr
                      ? lane() == __ffs(static_cast<int>(__activemask())) - 1U
                      : job.verdict->disorder == 0 && atomicExch(&job.verdict->disorder, 1) == 0))
      *job.disorder = 1;
  }

  search_job<Code> job;
  search_levels<Code> levels;
};

template <class Code>
__global__ __launch_bounds__(search_threads, 3) void descend_kernel(search_job<Code> job,
                                                                    search_levels<Code> levels) {
  follow_previous_kernel();
  if (job.verdict != nullptr && job.verdict->disorder != 0) return;
  auto& tree = shared_as<typename search_levels<Code>::top_tree>();
  const u64 size = job.size();
  const u64 rows = job.query_rows();
  const auto query = [&](u64 row) { return row < rows ? __ldcs(job.queries + row) : Code{0}; };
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
void search_by_levels(context& ctx, search_job<Code> job) {
  search_levels<Code> levels(job.size.most);
  const buffer<Code> entries(ctx, levels.entries());
  levels.lay_in(entries.data());
  const auto verdict = zeroed<index_verdict>(
      ctx,
      job.disorder != nullptr && job.query_rows.most >= ctx.thresholds().probe_rows / 2 ? 1 : 0);
  job.verdict = verdict.data();
  each_row(ctx, levels.rows(), fill_levels<Code>{job, levels});
  constexpr std::size_t shared = sizeof(typename search_levels<Code>::top_tree);
  const u64 blocks = smaller<u64>(ctx.resident_blocks(search_threads, shared) * 3 / 4,
                                  divide_up(job.query_rows.most, search_threads));
  ctx.launch(descend_kernel<Code>, {blocks, search_threads, shared}, job, levels);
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
                               disorder,
                               nullptr};
    const u64 queries = job.queries.rows.most;
    static const char* mode = std::getenv("KV_LOOKUP");  // EXPERIMENT
    if (mode != nullptr && *mode == 'l' && job.keys.rows.most != 0) {
      ctx.note("search-index");
      return search_by_levels(ctx, all);
    }
    // An index costs about as much as bisecting for a quarter of the table's rows.
    if (queries < ctx.thresholds().indexed_queries || queries < job.keys.rows.most / 4 ||
        job.keys.rows.most == 0) {
      ctx.note("binary-search");
      return search_by_bisection(ctx, all);
    }
    // Only the bits matter, and the answer takes the low ones.
    const widened values(ctx, {width == 1   ? dtype::u8
                               : width == 2 ? dtype::u16
                                            : job.values.type(),
                               job.values.bytes(), job.values.size()});
    with_word(job.values.type(), [&]<class Value>(Value) {
      search_with_index(ctx, all, typed<Value>(values.view().bytes()));
    });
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
