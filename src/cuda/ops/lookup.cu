// Look-up: the table is brought into order, and searched with the index of sorted_map. A call that
// can wait tries the table as it is, since it is often a histogram.
#include <kvtool/map_view.hpp>

#include "cuda/block/search_tree.cuh"
#include "cuda/fold/grouped_rows.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 search_threads = 512;
constexpr u32 most_segments = 1024;
constexpr u64 least_segment_rows = 32;
constexpr u64 rows_per_cell = 2;

/// Set where the table's keys do not rise. One is for later kernels, and one for the host.
struct disorder_flags {
  __device__ void set() const {
    if (device != nullptr && atomicExch(device, 1) != 0) return;
    *host = 1;
  }

  u32* device;
  u32* host;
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
  key_span<Code> keys;
  row_count size;
  const std::byte* values;
  const Code* queries;
  row_count query_rows;
  answer_writer answer;
  /// Null if the keys are known to rise.
  disorder_flags disorder;
};

/// One launch checks the order and answers the queries, in case it holds.
template <class Code>
__global__ __launch_bounds__(search_threads / 4) void bisect_kernel(search_job<Code> job) {
  follow_previous_kernel();
  const u64 size = job.size();
  const u64 stride = u64{gridDim.x} * blockDim.x;
  bool falls = false;
  for (u64 row = grid_thread() + 1; row < size && job.disorder.host != nullptr; row += stride)
    falls |= job.keys[row] < job.keys[row - 1];
  for (u64 row = grid_thread(); row < job.query_rows(); row += stride) {
    const Code code = job.keys.codec.encode(job.queries[row]);
    const u64 at = partition_point(u64{0}, size, [&](u64 i) { return job.keys[i] < code; });
    // The value is on its way while the key is compared.
    const u64 value = at < size ? load_bits(job.values, job.answer.width, at) : 0;
    job.answer(row, at < size && job.keys[at] == code, value);
  }
  if (__syncthreads_or(falls) != 0 && threadIdx.x == 0) job.disorder.set();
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
      if (job.disorder.host != nullptr && row != 0 && job.keys[row] <= job.keys[row - 1] &&
          *job.disorder.device == 0) {
        job.disorder.set();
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

template <class Code>
__device__ bool is_called_off(const search_job<Code>& job) {
  return job.disorder.device != nullptr && *job.disorder.device != 0;
}

template <class Code, class Value>
struct fill_cell {
  __device__ void operator()(u64 number) const {
    const u64 size = job.size();
    if (size == 0 || is_called_off(job)) return;
    const auto segment = static_cast<u32>(number / index.cells);
    const auto cell = static_cast<u32>(number - u64{segment} * index.cells);
    const equal_parts<Code> parts = index.segments[segment];
    const u64 start =
        partition_point(index.first_row(segment, size), index.first_row(segment + 1, size),
                        [&](u64 row) { return parts.inside(index.codes[row]) < cell; });
    index.starts[number] = start;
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
  if (is_called_off(job)) return;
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
  const auto disorder = zeroed<u32>(ctx, job.disorder.host != nullptr ? 1 : 0);
  job.disorder.device = disorder.data();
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
                               {nullptr, disorder}};
    const u64 queries = job.queries.rows.most;
    // An index costs about as much as bisecting for a quarter of the table's rows.
    if (queries < ctx.thresholds().indexed_queries || queries < job.keys.rows.most / 4 ||
        job.keys.rows.most == 0) {
      ctx.note("binary-search");
      constexpr u32 threads = search_threads / 4;
      const u64 blocks = divide_up(larger(queries, job.keys.rows.most / 8), threads);
      return ctx.launch(bisect_kernel<Code>,
                        {smaller<u64>(blocks, 8 * ctx.resident_blocks(threads, 0)), threads}, all);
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
