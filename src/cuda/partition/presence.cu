#include "cuda/partition/presence.cuh"

#include <functional>

#include "cuda/block/items.cuh"
#include "cuda/block/sampler.cuh"
#include "cuda/leaf/group_writer.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 presence_threads = 512;
constexpr u32 presence_samples = 2 * presence_threads;
/// The bits that a block counts at once. A window is a whole number of these.
constexpr u32 presence_tile_bits = presence_threads * 4 * 32;

/// Past this many bits for each row, or past what L2 holds, a partition costs less.
u64 most_presence_bits(u64 rows) {
  return divide_up(smaller(16 * larger<u64>(rows, 1), u64{1} << 28), presence_tile_bits) *
         presence_tile_bits;
}

/// The codes low + (bit << shift), for each bit below `bits`.
struct presence_window {
  [[nodiscard]] __device__ u32 words() const {
    return divide_up(bits, presence_tile_bits) * (presence_tile_bits / 32);
  }
  /// Low bits that should have been zero rotate to the top, and so fall outside.
  template <class Code>
  [[nodiscard]] __device__ Code bit_of(Code code) const {
    const Code offset = code - static_cast<Code>(low);
    return offset >> shift | offset << (-shift & (8 * sizeof(Code) - 1));
  }

  u64 low;
  u32 shift;
  u32 bits;
};

struct presence_layout {
  presence_layout(u64 rows, carver& memory)
      : most_bits(static_cast<u32>(most_presence_bits(rows))),
        window(memory.take<presence_window>(1)),
        chain(memory.take_chain(most_bits / presence_tile_bits)),
        marks(memory.take<u32>(most_bits / 32)),
        ranks(memory.take<uint2>(most_bits / 32)) {}

  u32 most_bits;
  presence_window* window;
  tile_chain chain;
  u32* marks;
  /// For each word of marks that is not zero: the word, and the bits before it.
  uint2* ranks;
};

template <class Code>
struct presence_job : presence_layout {
  /// The grid calls `use(row, look(code))` for each row, with several looks in flight at once.
  template <class Look, class Use>
  __device__ void for_rows(Look look, Use use) const {
    const u64 size = rows();
    for (u64 first = u64{blockIdx.x} * presence_threads * batch_items + threadIdx.x; first < size;
         first += u64{gridDim.x} * presence_threads * batch_items) {
      const auto last = static_cast<u32>(smaller<u64>(size - 1 - first, ~0U));
      Code codes[batch_items];
      decltype(look(0)) seen[batch_items];
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i)
        codes[i] = load_once(keys + first + smaller(i * presence_threads, last));
      codec.encode_all(codes);
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i) seen[i] = look(codes[i]);
#pragma unroll
      for (u32 i = 0; i < batch_items; ++i) {
        if (i * presence_threads <= last) use(first + i * presence_threads, seen[i]);
      }
    }
  }

  const Code* keys;
  row_count rows;
  key_codec<Code> codec;
  u32* ranked;
};

/// A window around the sample, with room for the keys that it missed. It has no bits if the sample
/// is too wide.
template <class Code>
__device__ presence_window fit_presence_window(code_range<Code> range, u32 shared_bits,
                                               u32 most_bits) {
  constexpr u32 least_bits = 1U << 20;
  const Code width = range.high - range.low;
  // A sample of few keys shares some low bits by luck, so a small window keeps them.
  const u32 shift = width < least_bits ? 0 : shared_bits;
  const u64 steps = width >> shift;
  if (steps >= most_bits / 4 * 3) return {};
  const u64 bits = smaller<u64>(larger<u64>(4 * steps, least_bits), most_bits);
  const u64 below = smaller<u64>((bits - steps) / 2, range.low >> shift);
  const auto low = static_cast<Code>(range.low - (below << shift));
  return {low, shift,
          static_cast<u32>(smaller<u64>(bits - 1, static_cast<Code>(~low) >> shift) + 1)};
}

/// Every block draws the same sample, and clears its share of the window. It marks the sampled keys
/// there, so that the rows of frequent keys do not all try to.
template <class Code>
__global__ __launch_bounds__(presence_threads) void plan_presence_kernel(
    const __grid_constant__ presence_job<Code> job, u32 seed, outcome_ref outcome) {
  follow_previous_kernel();
  const u64 rows = job.rows();
  const sampler places(presence_samples, rows, seed);
  Code codes[2] = {};
  if (rows != 0) {
    codes[0] = job.keys[places[threadIdx.x]];
    codes[1] = job.keys[places[threadIdx.x + presence_threads]];
  }
  job.codec.encode_all(codes);
  const code_range<Code> range = block_range<presence_threads>(
      code_range<Code>{smaller(codes[0], codes[1]), larger(codes[0], codes[1])});
  __syncthreads();
  const u64 differing = (codes[0] - range.low) | (codes[1] - range.low);
  const u32 own_bits = bit_width((differing - 1) & ~differing);
  const u32 shared_bits = block_range<presence_threads>(code_range<u32>{own_bits, own_bits}).low;
  const presence_window window = fit_presence_window(range, shared_bits, job.most_bits);
  if (grid_thread() == 0) {
    outcome.clear();
    *job.window = window;
    *job.ranked = window.bits != 0 ? 1 : 0;
  }
  if (window.bits == 0) return;
  job.chain.clear();
  const u32 quads = window.words() / 4;
  const u32 share = divide_up(quads, gridDim.x);
  const u32 first = blockIdx.x * share;
  for (u32 quad = first + threadIdx.x; quad < smaller(first + share, quads);
       quad += presence_threads)
    reinterpret_cast<uint4*>(job.marks)[quad] = {0, 0, 0, 0};
  __syncthreads();
  for (const Code code : codes) {
    const auto bit = static_cast<u32>(window.bit_of(code));
    if (rows != 0 && bit / 128 - first < share) atomicOr(job.marks + bit / 32, 1U << bit % 32);
  }
}

/// A look first saves most atomics. One that sees a stale word only costs another.
template <class Code>
__global__ __launch_bounds__(presence_threads) void mark_presence_kernel(
    const __grid_constant__ presence_job<Code> job) {
  follow_previous_kernel();
  const presence_window window = *job.window;
  if (window.bits == 0) return;
  bool outside = false;
  job.for_rows(
      [&](Code code) {
        const Code bit = window.bit_of(code);
        outside |= bit >= window.bits;
        return uint2{static_cast<u32>(bit), outside ? ~0U : job.marks[static_cast<u32>(bit) / 32]};
      },
      [&](u64, uint2 seen) {
        if ((seen.y >> seen.x % 32 & 1U) == 0) atomicOr(job.marks + seen.x / 32, 1U << seen.x % 32);
      });
  if (__syncthreads_or(outside) != 0 && threadIdx.x == 0) *job.ranked = 0;
}

__global__ __launch_bounds__(presence_threads) void count_presence_kernel(presence_layout job,
                                                                          const u32* ranked,
                                                                          outcome_ref outcome) {
  follow_previous_kernel();
  if (*ranked == 0) return;
  const u32 tiles = divide_up(job.window->bits, presence_tile_bits);
  for (u32 tile = job.chain.take_tile(); tile < tiles; tile = job.chain.take_tile()) {
    const u32 quad = tile * presence_threads + threadIdx.x;
    const uint4 own = reinterpret_cast<const uint4*>(job.marks)[quad];
    const u32 words[] = {own.x, own.y, own.z, own.w};
    const prefix<u32> bits = block_prefix_sum<presence_threads, u32>(__popc(own.x) + __popc(own.y) +
                                                                     __popc(own.z) + __popc(own.w));
    job.chain.publish(tile, bits.total);
    const u64 earlier = job.chain.block_rows_before<presence_threads>(tile);
    job.chain.publish_through(tile, earlier + bits.total);
    if (tile + 1 == tiles && threadIdx.x == 0) outcome.set_rows(earlier + bits.total);
    u32 before = static_cast<u32>(earlier) + bits.before;
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      if (words[i] != 0) job.ranks[4 * quad + i] = {words[i], before};
      before += __popc(words[i]);
    }
  }
}

/// A warp takes 32 words. Its lanes take a word each if they are sparse, and a bit each if not.
template <class Code>
__device__ void list_present_keys(const presence_job<Code>& job, presence_window window,
                                  const group_writer<Code>& out) {
  constexpr u32 sparse_keys = 4 * warp_lanes;
  out.with_key_writer([&](auto put_key) {
    const auto put = [&](u32 group, u32 word, u32 bit) {
      if (group < out.capacity)
        put_key(group, static_cast<Code>(window.low + (u64{word * 32 + bit} << window.shift)));
    };
    for (u32 word = (warp() * gridDim.x + blockIdx.x) * warp_lanes + lane(); word < window.words();
         word += gridDim.x * presence_threads) {
      uint2 own = job.marks[word] != 0 ? job.ranks[word] : uint2{0, 0};
      if (warp_sum<u32>(__popc(own.x)) <= sparse_keys) {
        for (; own.x != 0; own.x &= own.x - 1)
          put(own.y++, word, __ffs(static_cast<int>(own.x)) - 1);
        continue;
      }
      for (int other = 0; other < static_cast<int>(warp_lanes); ++other) {
        const u32 bits = __shfl_sync(all_lanes, own.x, other);
        const u32 group = __shfl_sync(all_lanes, own.y, other) + __popc(bits & lanes_below());
        if ((bits >> lane() & 1U) != 0) put(group, word - lane() + other, lane());
      }
    }
  });
}

template <class Code>
__global__ __launch_bounds__(presence_threads) void number_by_presence_kernel(
    const __grid_constant__ presence_job<Code> job, const __grid_constant__ group_writer<Code> out,
    index_column inverse) {
  follow_previous_kernel();
  if (*job.ranked == 0) return;
  const presence_window window = *job.window;
  list_present_keys(job, window, out);
  if (!inverse.wanted()) return;
  job.for_rows(
      [&](Code code) {
        const auto bit = static_cast<u32>(window.bit_of(code));
        const uint2 word = job.ranks[bit / 32];
        return word.y + __popc(word.x & ((1U << bit % 32) - 1));
      },
      [&](u64 row, u32 group) {
        if (inverse.width == sizeof(u32)) return store(inverse.bytes, row, group);
        store_once(reinterpret_cast<u64*>(inverse.bytes) + row, group);
      });
}

}  // namespace

bool may_rank_by_presence(const context& ctx, const grouping& job) {
  const column_view keys = job.keys.view;
  // The keys are read again while the outputs are written.
  const auto spares_keys = [&](const std::byte* output, std::size_t width) {
    return output == nullptr || !std::less<>()(output, keys.bytes() + keys.size_bytes()) ||
           !std::less<>()(keys.bytes(), output + keys.size() * width);
  };
  return job.keys.rows.most >= ctx.thresholds().presence_rows && job.more_keys.rows.most == 0 &&
         !job.counts.wanted() && job.offsets == nullptr && !job.sorted.wanted() &&
         job.fold.out == nullptr && spares_keys(job.inverse.bytes, job.inverse.width) &&
         spares_keys(job.distinct, size_of(keys.type()));
}

std::size_t presence_bytes(const grouping& job) {
  carver sizes;
  (void)presence_layout(job.keys.rows.most, sizes);
  return sizes.used();
}

void rank_by_presence(context& ctx, const grouping& job, u32 seed, std::byte* scratch, u32* ranked,
                      outcome_ref outcome) {
  const u64 rows = job.keys.rows.most;
  carver memory(scratch);
  const presence_layout layout(rows, memory);
  const u64 resident = ctx.resident_blocks(presence_threads, 0);
  const launch_shape by_rows{smaller<u64>(resident, rows / (presence_threads * batch_items) + 1),
                             presence_threads};
  const launch_shape by_words{smaller<u64>(resident / 2, layout.chain.tiles()), presence_threads};
  with_word(job.keys.view.type(), [&]<class Code>(Code) {
    const key_codec<Code> codec(kind_of(job.keys.view.type()));
    const presence_job<Code> all{layout, typed<Code>(job.keys.view.bytes()), job.keys.rows, codec,
                                 ranked};
    ctx.launch(plan_presence_kernel<Code>, {by_words.blocks / 4 + 1, presence_threads}, all, seed,
               outcome);
    ctx.launch(mark_presence_kernel<Code>, by_rows, all);
    ctx.launch(count_presence_kernel, by_words, layout, ranked, outcome);
    ctx.launch(number_by_presence_kernel<Code>, by_rows, all,
               group_writer<Code>{job.distinct, codec, {}, job.capacity, nullptr, nullptr},
               job.inverse);
  });
}

}  // namespace kvtool::detail::gpu
