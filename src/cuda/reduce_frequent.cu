// One read finds each key's extreme, which for a float sum is the position of its digits. One more
// adds digits with integer atomics, whose order cannot matter.
#include "cuda/reduce_frequent.cuh"

#include "core/folds.hpp"
#include "cuda/dictionary.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 threads = 1024;
constexpr u32 items = 4;
constexpr u32 digit_count = float_sum::digit_count;
/// Each key has its digits, then its number of rows.
constexpr u32 sums_per_key = digit_count + 1;
/// Each sum is two words, and a float sum also has a position.
constexpr std::size_t bytes_per_key = (2 * sums_per_key + 1) * sizeof(u32);
/// Above this estimate some key is nearly sure to be missing.
constexpr double most_miss_share = 1e-5;

/// All zero to begin with.
struct key_totals {
  u64* extremes;
  u64* sums;
  u32* specials;
  u64* missed;
};

/// Calls `add(key's number, read(row))` for this block's rows.
template <class Code, class Find, class Read, class Add>
__device__ void for_rows(key_span<Code> keys, Find find, u64* missed, Read read, Add add) {
  bool any_missed = false;
  for (u64 first = u64{blockIdx.x} * threads * items + threadIdx.x; first < keys.size;
       first += u64{gridDim.x} * threads * items) {
    Code codes[items];
    decltype(read(0)) values[items];
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u64 row = smaller<u64>(first + i * threads, keys.size - 1);
      codes[i] = keys.data[row];
      values[i] = read(row);
    }
    keys.codec.encode_all(codes);
#pragma unroll
    for (u32 i = 0; i < items; ++i) {
      const u32 key = find(codes[i]);
      any_missed |= key == no_bin;
      if (key != no_bin && first + i * threads < keys.size) add(key, values[i]);
    }
  }
  if (__syncthreads_or(any_missed) != 0 && threadIdx.x == 0) atomic_max(missed, 1);
}

template <class Code, class Fold>
__global__ __launch_bounds__(threads) void extremes_kernel(key_span<Code> keys,
                                                           dictionary_bins<Code> bins, Fold fold,
                                                           key_totals totals) {
  shared_arrays shared;
  const auto find = bins.bind(shared.take<std::byte>(bins.shared_bytes()), 0);
  u64* best = shared.take<u64>(bins.size);
  for (u32 key = threadIdx.x; key < bins.size; key += threads) best[key] = 0;
  __syncthreads();
  // Nearly every row loses to what its thread's block has seen, so a look saves the atomic.
  const auto raise = [&](u32 key, u64 rank) {
    cuda::atomic_ref<u64, cuda::thread_scope_block> so_far(best[key]);
    if (rank > so_far.load(cuda::memory_order_relaxed)) atomic_max(&best[key], rank);
  };
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    for_rows(
        keys, find, totals.missed, [&](u64 row) { return fold.values.real(row); },
        [&](u32 key, double value) { raise(key, float_sum::position_of(value)); });
  } else {
    for_rows(keys, find, totals.missed, [&](u64 row) { return fold.rank(row); }, raise);
  }
  for (u32 key = threadIdx.x; key < bins.size; key += threads)
    atomic_max(totals.extremes + key, best[key]);
}

/// 64-bit sums in shared memory, as two words, since only 32-bit atomics are native there.
struct split_sums {
  __device__ void add(u32 index, std::int32_t digit) const {
    if (digit == 0) return;
    const auto bits = static_cast<u32>(digit);
    const u32 carry = (atomicAdd(&lows[index], bits) + bits < bits ? 1 : 0) - (digit < 0 ? 1 : 0);
    if (carry != 0) atomicAdd(&highs[index], carry);
  }

  u32* lows;
  u32* highs;
};

template <class Code, class Fold>
__global__ __launch_bounds__(threads) void sums_kernel(key_span<Code> keys,
                                                       dictionary_bins<Code> bins, Fold fold,
                                                       key_totals totals) {
  shared_arrays shared;
  const auto find = bins.bind(shared.take<std::byte>(bins.shared_bytes()), 0);
  const u32 size = bins.size;
  const split_sums sums{shared.take<u32>(size * sums_per_key),
                        shared.take<u32>(size * sums_per_key)};
  auto* positions = shared.take<std::int32_t>(size);
  for (u32 i = threadIdx.x; i < size * sums_per_key; i += threads) sums.lows[i] = sums.highs[i] = 0;
  for (u32 key = threadIdx.x; key < size; key += threads)
    positions[key] = static_cast<std::int32_t>(totals.extremes[key]);
  __syncthreads();

  const auto count_row = [&](u32 key) { atomicAdd(&sums.lows[digit_count * size + key], 1); };
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    for_rows(
        keys, find, totals.missed, [&](u64 row) { return fold.values.real(row); },
        [&](u32 key, double value) {
          const float_sum::term term(value);
          if (term.specials != 0) atomicOr(totals.specials + key, term.specials);
          const std::int32_t lowest = term.position - positions[key] + 1;
          for (std::int32_t i = 0; i < 3; ++i) {
            if (lowest + i >= 0) sums.add((lowest + i) * size + key, term.digits[i]);
          }
          if (fold.averages) count_row(key);
        });
  } else {
    for_rows(
        keys, find, totals.missed, [&](u64 row) { return fold.values.integer(row); },
        [&](u32 key, wide_int value) {
          constexpr std::int32_t mask = (1 << float_sum::digit_bits) - 1;
          sums.add(key, static_cast<std::int32_t>(value) & mask);
          sums.add(size + key, static_cast<std::int32_t>(value >> float_sum::digit_bits) & mask);
          sums.add(2 * size + key, static_cast<std::int32_t>(value >> (2 * float_sum::digit_bits)));
          count_row(key);
        });
  }
  for (u32 i = threadIdx.x; i < size * sums_per_key; i += threads)
    atomic_add(totals.sums + i, u64{sums.highs[i]} << 32 | sums.lows[i]);
}

template <class Code, class Fold>
struct emit_key {
  __device__ void operator()(u64 key) const {
    const auto sum_at = [&](u32 index) {
      return static_cast<std::int64_t>(totals.sums[index * bins.size + key]);
    };
    typename Fold::state state{};
    if constexpr (std::is_same_v<Fold, fold_floats>) {
      for (u32 i = 0; i < digit_count; ++i) state.digits[i] = sum_at(i);
      state.position = static_cast<std::int32_t>(totals.extremes[key]);
      state.specials = totals.specials[key];
    } else if constexpr (std::is_same_v<Fold, fold_integers>) {
      for (u32 i = digit_count; i-- != 0;) state = state * (1 << float_sum::digit_bits) + sum_at(i);
    } else {
      state = totals.extremes[key];
    }
    keys.put(key, bins.codes[key]);
    if (!fold.emit(key, state, sum_at(digit_count))) overflow->report(key);
  }

  dictionary_bins<Code> bins;
  key_totals totals;
  Fold fold;
  key_writer<Code> keys;
  lowest_report* overflow;
};

}  // namespace

template <class Code>
std::optional<reduced> reduce_frequent(context& ctx, key_span<Code> codes, table_view rows,
                                       reduce_op op, table_sink out) {
  const dictionary<Code> frequent = find_frequent_keys(ctx, codes, bytes_per_key);
  if (frequent.miss_share > most_miss_share) return std::nullopt;
  ctx.note("dictionary");
  const dictionary_bins<Code> bins = frequent.bins(ctx, bytes_per_key);
  const auto words = zeroed<u64>(ctx, bins.size * (sums_per_key + 2) + 1);
  const key_totals totals{words.data(), words.data() + bins.size,
                          reinterpret_cast<u32*>(words.data() + bins.size * (sums_per_key + 1)),
                          words.data() + words.size() - 1};
  const std::size_t shared = bins.shared_bytes() + bins.size * bytes_per_key;
  const launch_shape shape{
      smaller(ctx.resident_blocks(2 * threads, shared), divide_up(codes.size, threads * items)),
      threads, shared};

  return with_fold(op, rows.values, nullptr, [&]<class Fold>(Fold fold) -> std::optional<reduced> {
    const auto complete = [&](auto kernel) {
      ctx.launch(kernel, shape, codes, bins, fold, totals);
      return ctx.read(totals.missed) == 0;
    };
    if constexpr (!std::is_same_v<Fold, fold_integers>) {
      if (!complete(extremes_kernel<Code, Fold>)) return std::nullopt;
    }
    if constexpr (!std::is_same_v<Fold, fold_extremes>) {
      if (!complete(sums_kernel<Code, Fold>)) return std::nullopt;
    }
    const auto overflow = zeroed<lowest_report>(ctx, 1);
    fold.out = out.values.reserve(bins.size);
    each_row(
        ctx, bins.size,
        emit_key<Code, Fold>{
            bins, totals, fold, {out.keys.reserve(bins.size), rows.keys.type()}, overflow.data()});
    return reduced{bins.size, ctx.read(overflow.data())};
  });
}

template std::optional<reduced> reduce_frequent(context&, key_span<u32>, table_view, reduce_op,
                                                table_sink);
template std::optional<reduced> reduce_frequent(context&, key_span<u64>, table_view, reduce_op,
                                                table_sink);

}  // namespace kvtool::detail::gpu
