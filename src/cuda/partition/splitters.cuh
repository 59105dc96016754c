// The plan of each pass, from a sample of each segment. If equal cells share the sample fairly,
// they are the buckets. Otherwise its quantiles are the splitters, and a key that covers two of
// them gets a bucket to itself.
#pragma once

#include "cuda/block/row_numbers.cuh"
#include "cuda/block/sampler.cuh"
#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

/// The sample of one segment, and what it stands for.
struct segment_sample {
  /// How many of the sampled rows fall among so many rows.
  [[nodiscard]] __device__ float share_of(u32 some_rows) const {
    return __fdividef(static_cast<float>(size) * static_cast<float>(some_rows),
                      static_cast<float>(rows));
  }

  u64 rows;
  u32 size;
  u32 buckets;
};

/// Sets the plan's cells, and whether they will do. The codes are visible in shared memory, and
/// `tallies` has room for each bucket. Ends with a barrier.
template <u32 Threads, class Code>
__device__ void try_equal_cells(const Code* codes, segment_sample sample, leaf_shape leaf,
                                u32* tallies, segment_plan& plan) {
  code_range<Code> range{codes[0], codes[0]};
  for (u32 i = threadIdx.x; i < sample.size; i += Threads)
    range = {smaller(range.low, codes[i]), larger(range.high, codes[i])};
  for (u32 bucket = threadIdx.x; bucket < sample.buckets; bucket += Threads) tallies[bucket] = 0;
  range = block_range<Threads>(range);
  plan.cells = equal_parts<u64>(range.low, range.high, sample.buckets);
  // Chance alone takes one cell in 10^5 five deviations past the mean, and two thirds of a leaf do
  // no harm.
  const float mean =
      __fdividef(static_cast<float>(sample.size), static_cast<float>(sample.buckets));
  const auto most =
      static_cast<u32>(fmaxf(mean + 5 * sqrtf(mean) + 1, 0.65F * sample.share_of(leaf.mean_rows)));
  bool crowded = false;
  for (u32 i = threadIdx.x; i < sample.size; i += Threads)
    crowded |= atomicAdd(tallies + plan.cells.inside(codes[i]), 1) >= most;
  plan.even = __syncthreads_or(crowded) == 0;
}

/// The copies of one code in the sorted sample, and the buckets that end among them.
class sampled_run {
 public:
  __device__ sampled_run(u64 code, u32 first, u32 end, segment_sample sample, leaf_shape leaf)
      : first_bucket(larger(1U, (first * sample.buckets + sample.size - 1) / sample.size) - 1),
        end_bucket((end * sample.buckets + sample.size - 1) / sample.size - 1),
        code_(code),
        ends_(first + end),
        sample_(sample),
        // A leaf takes a key with fewer rows more cheaply along with its neighbours.
        frequent_(first_bucket + 2 <= end_bucket &&
                  static_cast<float>(end - first) >= 0.4F * sample.share_of(leaf.mean_rows)) {}

  __device__ static u32 quantile_of(u32 bucket, segment_sample sample) {
    return (bucket + 1) * sample.size / sample.buckets;
  }

  /// A bucket ends at the nearer end of the run.
  __device__ void write_splitter(const pass_layout& pass, u32 segment, u32 bucket) const {
    const bool before = frequent_ ? bucket < own_bucket()
                                  : code_ != 0 && 2 * quantile_of(bucket, sample_) + 1 < ends_;
    pass.splitters[pass.first_bucket(segment) + bucket] = code_ - (before ? 1 : 0);
    pass.has_one_key[pass.first_bucket(segment) + bucket] = frequent_ && bucket == own_bucket();
  }

  /// Where each bucket is a leaf, empty ones after a frequent key's are its further parts.
  [[nodiscard]] __device__ leaf_place leaf_of(u32 bucket, u32 tiles, leaf_shape leaf) const {
    const u32 parts = divide_up((end_bucket - own_bucket()) * leaf.mean_rows, leaf.part_rows);
    if (!frequent_ || bucket - own_bucket() >= parts) return whole_bucket(bucket, tiles);
    leaf_place place = whole_bucket(own_bucket(), tiles);
    place.part = static_cast<u16>(bucket - own_bucket());
    place.parts = static_cast<u16>(parts);
    place.one_key = true;
    return place;
  }

  __device__ static leaf_place whole_bucket(u32 bucket, u32 tiles) {
    return {
        {0, tiles, static_cast<u16>(bucket), static_cast<u16>(bucket + 1)}, 0, 0, 1, 0, false, 0};
  }

  __device__ static void write_last_splitter(const pass_layout& pass, u32 segment, u32 buckets) {
    pass.splitters[pass.first_bucket(segment) + buckets - 1] = ~u64{0};
    pass.has_one_key[pass.first_bucket(segment) + buckets - 1] = false;
  }

  u32 first_bucket;
  u32 end_bucket;

 private:
  /// No bucket need end before the least code.
  [[nodiscard]] __device__ u32 own_bucket() const { return first_bucket + (code_ != 0 ? 1 : 0); }

  u64 code_;
  u32 ends_;
  segment_sample sample_;
  bool frequent_;
};

inline constexpr u32 first_plan_threads = 512;
inline constexpr u32 first_plan_warps = first_plan_threads / warp_lanes;

/// The first sample, and its order by the equal cells that it has failed to fill evenly.
template <class Code>
struct first_sample {
  Code codes[most_first_samples];
  u16 by_cell[most_first_samples];
  /// Each cell's samples, and then the end of its stretch of `by_cell`.
  alignas(8) u32 cells[buckets_per_thread * first_plan_threads];

  /// A small sample is ranked sooner as it is.
  __device__ static bool is_ordered(segment_sample sample) {
    return sample.size > first_plan_threads;
  }

  /// The places of the codes that a cell's must be compared with, and the code at such a place.
  [[nodiscard]] __device__ uint2 rivals(u32 cell, segment_sample sample) const {
    if (!is_ordered(sample)) return {0, sample.size};
    return {cell != 0 ? cells[cell - 1] : 0, cells[cell]};
  }
  [[nodiscard]] __device__ u32 index_at(u32 place, segment_sample sample) const {
    return is_ordered(sample) ? by_cell[place] : place;
  }

  /// Ends with a barrier.
  __device__ void order_by_cell(const equal_parts<u64>& parts, segment_sample sample) {
    uint2& own = reinterpret_cast<uint2*>(cells)[threadIdx.x];
    const u32 first = 2 * threadIdx.x < sample.buckets ? own.x : 0;
    const u32 second = 2 * threadIdx.x + 1 < sample.buckets ? own.y : 0;
    const u32 before = block_prefix_sum<first_plan_threads>(first + second).before;
    own = {before, before + first};
    __syncthreads();
    for (u32 i = threadIdx.x; i < sample.size; i += first_plan_threads)
      by_cell[atomicAdd(cells + parts.inside(codes[i]), 1)] = static_cast<u16>(i);
    __syncthreads();
  }

  /// Whether the sample has used as many cells as 50 to 180 keys would. Fewer keys are found by
  /// fewer splitters too, and more would not be by any. It is a barrier.
  [[nodiscard]] __device__ bool has_few_keys(segment_sample sample) const {
    const u32 cell = threadIdx.x;
    const u32 size = cell < sample.buckets ? cells[cell] - (cell == 0 ? 0 : cells[cell - 1]) : 0;
    const auto used = static_cast<u32>(__syncthreads_count(size != 0));
    return used > sample.buckets / 6 && used < sample.buckets / 2;
  }
};

/// How many of a few sampled codes occur in the sample again. Half a warp takes each. It is a
/// barrier.
template <class Code>
__device__ u32 count_repeats(const first_sample<Code>& drawn, const equal_parts<u64>& parts,
                             segment_sample sample) {
  constexpr u32 lanes = first_plan_threads / in_place_plan::probes;
  // Few keys are found at once, so a long search would only slow clustered keys down.
  constexpr u32 most_steps = 32;
  const u32 index = threadIdx.x / lanes * sample.size / in_place_plan::probes;
  const Code own = drawn.codes[index];
  const auto [start, end] = drawn.rivals(parts.inside(own), sample);
  u32 found = 0;
#pragma unroll 4
  for (u32 at = start + lane() % lanes; at < smaller(end, start + most_steps * lanes);
       at += lanes) {
    const u32 other = drawn.index_at(at, sample);
    found |= other != index && drawn.codes[other] == own ? 1 : 0;
  }
  found = warp_combine(found, [](u32 a, u32 b) { return a | b; }, lanes);
  return __syncthreads_count(found != 0) / lanes;
}

/// A warp counts the sampled codes below one of them, and writes the splitters that it is.
template <class Code>
__device__ void rank_sampled_code(const first_sample<Code>& drawn, u32 index, u32 cell,
                                  segment_sample sample, const partition_layout& layout) {
  const Code own = drawn.codes[index];
  const auto [start, end] = drawn.rivals(cell, sample);
  // The cell's codes below it in the low half, and those equal to it in the high.
  u32 both = 0;
  for (u32 first = start; first < end; first += batch_rows) {
    bool follows_copy = false;
#pragma unroll
    for (u32 at = first + lane(); at < first + lane() + batch_rows; at += warp_lanes) {
      const u32 other = drawn.index_at(smaller(at, end - 1), sample);
      const Code code = drawn.codes[other];
      if (at < end) both += code < own ? 1 : code == own ? 1U << 16 : 0;
      follows_copy |= code == own && other < index;
    }
    // The first copy of a code speaks for them all.
    if (__any_sync(all_lanes, follows_copy) != 0) return;
  }
  both = warp_sum(both);
  const u32 below = start + (both & 0xFFFFU);
  const sampled_run run(own, below, below + (both >> 16), sample, layout.leaf);
  for (u32 copy = lane(); copy < both >> 16 && layout.in_place.state != nullptr; copy += warp_lanes)
    layout.in_place.sample[below + copy] = own;
  for (u32 bucket = run.first_bucket + lane(); bucket < run.end_bucket; bucket += warp_lanes) {
    run.write_splitter(layout.passes[0], 0, bucket);
    if (!layout.leaf.joined)
      layout.leaves[bucket] = run.leaf_of(bucket, layout.tiles_of(0), layout.leaf);
  }
}

/// Nothing else can run before this, so the whole grid shares the work. Every block draws the same
/// sample.
template <class Code>
__global__ __launch_bounds__(first_plan_threads) void plan_first_pass_kernel(
    key_lists<Code> input, const __grid_constant__ partition_layout layout, outcome_ref outcome) {
  follow_previous_kernel();
  constexpr u32 items = most_first_samples / first_plan_threads;
  __shared__ first_sample<Code> shared;
  Code* codes = shared.codes;
  const pass_layout& pass = layout.passes[0];
  const u64 first_rows = input.rows[0]();
  segment_sample sample{first_rows + input.rows[1](),
                        pass.shape.buckets * pass.shape.bucket_samples, pass.shape.buckets};
  const sampler places(sample.size, sample.rows, layout.seed);
  Code drawn[items] = {};
#pragma unroll
  for (u32 i = 0; i < items; ++i) {
    const u32 index = i * first_plan_threads + threadIdx.x;
    if (index >= sample.size || sample.rows == 0) break;
    const u64 row = places[index];
    drawn[i] = *(row < first_rows ? input.keys[0] + row : input.keys[1] + (row - first_rows));
  }
  for (u64 word = grid_thread(); word < layout.zeroed_words; word += gridDim.x * first_plan_threads)
    layout.zeroed[word] = 0;
  input.codec.encode_all(drawn);
#pragma unroll
  for (u32 i = 0; i < items && i * first_plan_threads < sample.size; ++i)
    codes[i * first_plan_threads + threadIdx.x] = drawn[i];
  __syncthreads();

  segment_plan plan{};
  try_equal_cells<first_plan_threads>(codes, sample, layout.leaf, shared.cells, plan);
  if (!plan.even && shared.is_ordered(sample)) {
    shared.order_by_cell(plan.cells, sample);
    // Fewer splitters are searched sooner, but a key needs two of them to get its own bucket.
    if (pass.shape.bucket_rows != 0 && !shared.has_few_keys(sample))
      sample.buckets =
          static_cast<u32>(smaller<u64>(sample.buckets, sample.rows / pass.shape.bucket_rows + 2));
  }
  plan.span = {0, pass.shape.tiles, 0, static_cast<u16>(sample.buckets)};
  plan.second_tile = input.rows[1].most != 0 ? layout.first_list_tiles : pass.shape.tiles;
  if (layout.in_place.state != nullptr) {
    layout.in_place.open<first_plan_threads>(
        codes, sample.rows != 0 ? sample.size : 0,
        {static_cast<Code>(plan.cells.low), static_cast<Code>(plan.cells.high)}, !plan.even,
        [&] { return count_repeats(shared, plan.cells, sample); }, outcome);
  }
  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) {
      outcome.clear();
      *pass.segments = plan;
      sampled_run::write_last_splitter(pass, 0, sample.buckets);
    }
    const u32 bucket = threadIdx.x + (plan.even ? 0 : sample.buckets - 1);
    if (!layout.leaf.joined && bucket < sample.buckets)
      layout.leaves[bucket] = sampled_run::whole_bucket(bucket, pass.shape.tiles);
  }
  for (u32 index = warp() * gridDim.x + blockIdx.x; index < sample.size && !plan.even;
       index += first_plan_warps * gridDim.x) {
    rank_sampled_code(shared, index, plan.cells.inside(codes[index]), sample, layout);
  }
}

/// One list's rows of a segment, in tiles of equal size.
struct list_tiles {
  __device__ list_tiles(u64 first_row, u64 end_row, u32 most_rows)
      : first(first_row),
        end(end_row),
        count(static_cast<u32>(divide_up(end - first, most_rows))),
        tile_rows(divide_up(end - first, larger(count, 1U))) {}

  u64 first;
  u64 end;
  u32 count;
  u64 tile_rows;
};

/// The rows of a span. Every thread gets them.
template <u32 Threads>
__device__ u64 rows_of_span(const tile_set& from, bucket_span span) {
  u64 rows = 0;
  for (u32 tile = span.first_tile + threadIdx.x; tile < span.end_tile; tile += Threads)
    rows += from.piece(span, tile).rows;
  return block_prefix_sum<Threads>(rows).total;
}

/// Goes once along a segment's pieces, to fetch its sample and to find where its new tiles start.
/// Ends with a barrier.
template <u32 Threads, class Code>
__device__ void survey_segment(const tile_set& from, bucket_span span, segment_sample sample,
                               u32 seed, Code* codes, u32 segment, tile_place* tiles,
                               const list_tiles (&lists)[2]) {
  const sampler places(larger(sample.size, 1U), sample.rows, seed);
  const double samples_per_row = sample.size / static_cast<double>(sample.rows);
  const double tiles_per_row[] = {1 / static_cast<double>(larger<u64>(lists[0].tile_rows, 1)),
                                  1 / static_cast<double>(larger<u64>(lists[1].tile_rows, 1))};
  tile_piece next = from.piece(span, span.first_tile + threadIdx.x);
  u64 seen = 0;
  for (u32 tile = span.first_tile + threadIdx.x; seen < sample.rows; tile += Threads) {
    const tile_piece own = next;
    next = from.piece(span, tile + Threads);
    const prefix<u32> rows = block_prefix_sum<Threads>(own.rows);
    const u64 first = seen + rows.before;
    const u64 end = first + own.rows;
    seen += rows.total;
    // Each search starts from an estimate that is not too high.
    const auto estimate = [](u64 row, double per_row) {
      return static_cast<u32>(fmax(static_cast<double>(row) * per_row - 1e-3, 0.0));
    };
    for (u32 i = estimate(first, samples_per_row); i < sample.size && own.rows != 0; ++i) {
      const u64 row = places[i];
      if (row >= end) break;
      if (row < first) continue;
      fetch(codes + i, reinterpret_cast<const Code*>(from.codes) + from.first_slot(tile) +
                           own.slot + (row - first));
    }
    const bool second = first >= lists[0].end;
    const list_tiles list = second ? lists[1] : lists[0];
    for (u32 i = estimate(first - list.first, second ? tiles_per_row[1] : tiles_per_row[0]);
         own.rows != 0; ++i) {
      const u64 start = list.first + i * list.tile_rows;
      if (start >= end) break;
      if (start < first) continue;
      tiles[second ? lists[0].count + i : i] = {
          {tile, span.end_tile, span.first_bucket, span.end_bucket},
          static_cast<u32>(start - first),
          static_cast<u32>(smaller(list.tile_rows, list.end - start)),
          segment,
          second};
    }
    __syncthreads();
  }
  finish_fetches();
}

/// A block for each bucket of the pass before `number`.
template <class Code, u32 Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void plan_next_pass_kernel(
    const __grid_constant__ partition_layout layout, u32 number) {
  follow_previous_kernel();
  if (layout.is_needless()) return;
  using numbering = row_numbers<Code, Threads>;
  const pass_layout& from = layout.passes[number - 1];
  const pass_layout& pass = layout.passes[number];
  const u32 segment = pass.tile_numbers.take_tile();
  const u32 parent = segment / from.shape.buckets;
  const auto bucket = static_cast<u16>(segment % from.shape.buckets);
  const bucket_span whole = from.segments[parent].span;
  const bucket_span span{whole.first_tile, whole.end_tile, bucket, static_cast<u16>(bucket + 1)};

  segment_plan plan{};
  u64 position = 0;
  u64 rows = 0;
  if (bucket >= whole.end_bucket) {
    if (bucket == 0) plan.finished = from.segments[parent].finished;
  } else if (!from.segments[parent].even && from.has_one_key[segment]) {
    plan.finished = {span, parent, 0, 1, static_cast<u8>(number - 1), true, 0};
  } else {
    position = from.bounds_of(parent)[bucket];
    rows = from.bounds_of(parent)[bucket + 1] - position;
  }
  const u32 second_tile = from.segments[parent].second_tile;
  const u64 first_rows = rows == 0 || second_tile == span.end_tile
                             ? rows
                             : rows_of_span<Threads>(from.tiles, {span.first_tile, second_tile,
                                                                  bucket, span.end_bucket});
  const list_tiles lists[] = {{0, first_rows, pass.shape.tile_rows},
                              {first_rows, rows, pass.shape.tile_rows}};
  const u32 tiles = lists[0].count + lists[1].count;
  pass.tile_numbers.publish(segment, tiles);
  const auto first_tile = static_cast<u32>(pass.tile_numbers.block_rows_before<Threads>(segment));
  pass.tile_numbers.publish_through(segment, first_tile + tiles);

  if (rows != 0) {
    const u64 wanted = rows <= layout.leaf.most_rows ? 1 : divide_up(rows, pass.shape.bucket_rows);
    const segment_sample sample{
        rows,
        static_cast<u32>(
            wanted == 1 ? 0 : smaller<u64>(wanted * pass.shape.bucket_samples, numbering::slots)),
        static_cast<u32>(smaller<u64>(wanted, pass.shape.buckets))};
    plan.span = {first_tile, first_tile + tiles, 0, static_cast<u16>(sample.buckets)};
    plan.second_tile = first_tile + lists[0].count;
    plan.even = true;
    for (u32 i = threadIdx.x; i <= sample.buckets; i += Threads)
      pass.bounds_of(segment)[i] = position;
    auto& shared = shared_as<typename numbering::storage>();
    numbering sorted(shared);
    survey_segment<Threads>(from.tiles, span, sample, layout.seed + segment * numbering::slots,
                            sorted.codes(), segment, pass.places + first_tile, lists);
    if (sample.size != 0) {
      try_equal_cells<Threads>(sorted.codes(), sample, layout.leaf,
                               reinterpret_cast<u32*>(shared.examples), plan);
    }
    if (!plan.even) {
      sorted.number(sample.size);
      sorted.count(false);
      for (u32 i = threadIdx.x; i + 1 < sample.buckets; i += Threads) {
        const u32 quantile = sampled_run::quantile_of(i, sample);
        const u32 key = partition_point(
            0U, sorted.keys(), [&](u32 other) { return sorted.start_of(other + 1) <= quantile; });
        sampled_run(sorted.code_of(key), sorted.start_of(key), sorted.start_of(key + 1), sample,
                    layout.leaf)
            .write_splitter(pass, segment, i);
      }
      if (threadIdx.x == 0) sampled_run::write_last_splitter(pass, segment, sample.buckets);
    }
  }
  if (threadIdx.x == 0) pass.segments[segment] = plan;
}

}  // namespace kvtool::detail::gpu
