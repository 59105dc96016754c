// Each round of shared_totals is one read of the input, after which blocks merge their totals.
#include "cuda/reduce_frequent.cuh"

#include "cuda/dictionary.cuh"
#include "cuda/shared_totals.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 threads = 1024;
constexpr u32 items = 4;
constexpr std::size_t bytes_per_key = shared_totals::bytes_per_key;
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

/// Sums of floats are aligned to each key's largest value, so the extremes come first.
enum class pass : u8 { extremes, sums };

template <pass Pass, class Code, class Fold>
__global__ __launch_bounds__(threads) void totals_kernel(key_span<Code> keys,
                                                         dictionary_bins<Code> bins, Fold fold,
                                                         key_totals totals) {
  shared_arrays shared;
  const auto find = bins.bind(shared.take<std::byte>(bins.shared_bytes()), 0);
  const shared_totals mine(shared.next, bins.size);
  const auto read = [&](u64 row) { return operand_at(fold, row); };
  __syncthreads();
  if constexpr (Pass == pass::extremes) {
    for_rows(keys, find, totals.missed, read,
             [&](u32 key, auto operand) { mine.raise(key, operand); });
    for (u32 key = threadIdx.x; key < bins.size; key += threads)
      atomic_max(totals.extremes + key, mine.extreme(key));
  } else {
    for (u32 key = threadIdx.x; key < bins.size; key += threads)
      mine.extreme(key) = totals.extremes[key];
    __syncthreads();
    for_rows(keys, find, totals.missed, read,
             [&](u32 key, auto operand) { mine.add(fold, key, operand); });
    for (u32 key = threadIdx.x; key < bins.size; key += threads) {
      for (u32 i = 0; i < sums_per_key; ++i)
        atomic_add(totals.sums + i * bins.size + key, mine.sum(key, i));
      atomicOr(totals.specials + key, mine.specials(key));
    }
  }
}

template <class Code, class Fold>
struct emit_key {
  __device__ void operator()(u64 key) const {
    const auto sum_at = [&](u32 index) { return totals.sums[index * bins.size + key]; };
    keys.put(key, bins.codes[key]);
    if (!emit_totals(fold, key, totals.extremes[key], totals.specials[key], sum_at))
      overflow->report(key);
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
    if constexpr (needs_extremes<Fold>) {
      if (!complete(totals_kernel<pass::extremes, Code, Fold>)) return std::nullopt;
    }
    if constexpr (needs_sums<Fold>) {
      if (!complete(totals_kernel<pass::sums, Code, Fold>)) return std::nullopt;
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
