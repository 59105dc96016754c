// Blocks keep totals in shared memory and merge them in the end. A float sum needs each key's
// largest value first, which costs a second read. So a call that can wait guesses one position of
// the digits for all keys. If no bit of any value falls outside them, the sums are exact, and thus
// the same as with each key's own position.
#include "cuda/fold/fold_bins.cuh"

#include "base/sampling.hpp"
#include "cuda/counters/dictionary.cuh"
#include "cuda/counters/probed_histogram.cuh"
#include "cuda/fold/shared_totals.cuh"
#include "cuda/plan/limits.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 bin_threads = 1024;
constexpr u32 bin_items = 4;
constexpr u32 clear_threads = 256;
constexpr u32 few_slots = 512;
/// Above this estimate some key is nearly sure to be missing from a dictionary.
constexpr double most_missing_share = 1e-5;

/// Which bins have totals in a block's shared memory, when not all can. A word has a bit for each
/// of 16 bins in its low half, and the number of bits in earlier words in its high half.
struct bin_slots {
  static constexpr u32 word_bins = 16;

  __host__ __device__ static u32 words_for(u64 bins) {
    return static_cast<u32>(divide_up(divide_up(bins, word_bins), 4) * 4);
  }

  __device__ u32 operator()(u32 bin) const {
    if (words == nullptr) return bin;
    const u32 word = words[bin / word_bins];
    const u32 bit = 1U << bin % word_bins;
    return (word & bit) != 0 ? (word >> 16) + __popc(word & (bit - 1)) : no_bin;
  }

  /// The bins of the block's first `slots` rows, among which the frequent ones are sure to be.
  template <class BinAt>
  __device__ void choose(u32 bins, u32 slots, BinAt bin_at) const {
    const u32 size = words_for(bins);
    for (u32 i = threadIdx.x; i < size; i += bin_threads) words[i] = 0;
    __syncthreads();
    for (u32 i = threadIdx.x; i < slots; i += bin_threads) {
      if (const u32 bin = bin_at(i); bin < bins)
        atomicOr(&words[bin / word_bins], 1U << bin % word_bins);
    }
    __syncthreads();
    const u32 first = smaller(size, threadIdx.x * divide_up(size, bin_threads));
    const u32 end = smaller(size, first + divide_up(size, bin_threads));
    u32 chosen = 0;
    for (u32 i = first; i < end; ++i) chosen += __popc(words[i]);
    chosen = block_prefix_sum<bin_threads>(chosen).before;
    for (u32 i = first; i < end; ++i) {
      const u32 bits = words[i];
      words[i] = chosen << 16 | bits;
      chosen += __popc(bits);
    }
  }

  /// The block calls `visit(bin, slot)` for each bin that has a slot.
  template <class Visit>
  __device__ void for_each(u32 bins, Visit visit) const {
    if (words == nullptr) {
      for (u32 bin = threadIdx.x; bin < bins; bin += bin_threads) visit(bin, bin);
      return;
    }
    for (u32 i = threadIdx.x; i < words_for(bins); i += bin_threads) {
      for (u32 bits = words[i] & 0xFFFFU, slot = words[i] >> 16; bits != 0; bits &= bits - 1)
        visit(i * word_bins + __ffs(static_cast<int>(bits)) - 1, slot++);
    }
  }

  u32* words;
};

// A source has `read(row)`, and `bind`s to a function from that to a bin, or to at least `size()`.
// `with_reader` passes on a form of `read` that does not branch on the keys' type.

/// Integer keys have a kernel of their own, since a call of the general rule takes many registers.
template <bool Integers>
struct dense_source {
  [[nodiscard]] __host__ __device__ static std::size_t shared_bytes() { return 0; }
  [[nodiscard]] __host__ __device__ u32 size() const { return static_cast<u32>(bins.size()); }
  [[nodiscard]] __device__ u64 read(u64 row) const { return bins.read(row); }
  template <class ReadAll>
  __device__ void with_reader(ReadAll read_all) const {
    if (bins.key_width() < sizeof(u32)) return read_all([this](u64 row) { return read(row); });
    with_width(bins.key_width(), [&]<class Word>(Word) {
      read_all([this](u64 row) { return load<Word>(bins.key_bytes(), row); });
    });
  }
  [[nodiscard]] __device__ auto bind(std::byte* /*shared*/) const {
    return [this](u64 stored) {
      return static_cast<u32>(Integers ? bins.bin_in_window(stored) : bins(stored));
    };
  }

  dense_bins bins;
};

template <class Code>
struct dictionary_source {
  [[nodiscard]] __host__ __device__ std::size_t shared_bytes() const { return bins.shared_bytes(); }
  [[nodiscard]] __host__ __device__ u32 size() const { return bins.size; }
  [[nodiscard]] __device__ Code read(u64 row) const { return keys.data[row]; }
  template <class ReadAll>
  __device__ void with_reader(ReadAll read_all) const {
    read_all([this](u64 row) { return read(row); });
  }
  [[nodiscard]] __device__ auto bind(std::byte* shared) const {
    return
        [this, find = bins.bind(shared)](Code stored) { return find(keys.codec.encode(stored)); };
  }

  key_span<Code> keys;
  dictionary_bins<Code> bins;
};

struct bin_job {
  row_count rows;
  device_totals totals;
  /// The bins that a block has room for.
  u32 slots;
  /// Told of rows without a bin, unless it has no record.
  outcome_ref outside;
  /// Set if a value did not fit the guessed digits, if not null.
  u32* bad_guess;
};

/// While the sums are exact it does not matter how a value is spread over the digits. So one that
/// fits a single 64-bit digit, even added to all the other rows, needs a single atomic. Returns
/// whether it did.
template <class Operand>
__device__ bool add_guessed(const bin_job& job, std::int32_t guess, u32 bin, Operand value) {
  if constexpr (std::is_same_v<Operand, double>) {
    const float_sum::term term(value);
    const std::int32_t digit = term.position - guess + 2;
    const std::int64_t both =
        std::int64_t{term.digits[2]} * (1 << float_sum::digit_bits) + term.digits[1];
    if (job.bad_guess == nullptr || term.digits[0] != 0 || term.specials != 0 || digit < 0 ||
        digit > 2 ||
        bit_width(static_cast<u64>(both < 0 ? -both : both)) + bit_width(job.rows.most) > 62) {
      return false;
    }
    job.totals.add_digit(bin, digit, both);
    return true;
  } else {
    return false;
  }
}

enum class bin_pass : u8 { extremes, sums };

template <bin_pass Pass, class Source, class Fold>
__global__ __launch_bounds__(bin_threads) void totals_kernel(const __grid_constant__ Source source,
                                                             device_fold<Fold> fold, bin_job job) {
  follow_previous_kernel();
  const u64 rows = job.rows();
  const u64 first_row = u64{blockIdx.x} * bin_threads * bin_items;
  if (first_row >= rows) return;
  const auto guess = static_cast<std::int32_t>(job.totals.extreme(0));
  const u32 bins = source.size();
  shared_arrays shared;
  const auto bin_of = source.bind(shared.take<std::byte>(source.shared_bytes()));
  const bin_slots slot_of{job.slots < bins ? shared.take<u32>(bin_slots::words_for(bins))
                                           : nullptr};
  const shared_totals mine(shared.next, job.slots);
  if (job.slots < bins) {
    slot_of.choose(bins, job.slots,
                   [&](u32 i) { return bin_of(source.read(smaller(first_row + i, rows - 1))); });
  }
  __syncthreads();
  if constexpr (Pass == bin_pass::sums && needs_extremes<Fold>) {
    slot_of.for_each(bins, [&](u32 bin, u32 slot) {
      mine.extreme(slot) = job.bad_guess != nullptr ? guess : job.totals.extreme(bin);
    });
    __syncthreads();
  }

  bool whole = true;
  const auto take = [&](const auto& totals, u32 key, auto operand) {
    if constexpr (Pass == bin_pass::extremes) {
      raise(totals, key, operand);
    } else {
      whole &= add(totals, fold, key, operand);
    }
  };
  const digit_cutter cutter(job.bad_guess != nullptr ? guess : 0);
  const auto take_in_slot = [&](u32 slot, auto operand) {
    if constexpr (Pass == bin_pass::sums && std::is_same_v<Fold, fold_floats>) {
      if (cutter.takes(operand)) {
        whole &= cutter.add(mine, slot, operand);
        if (fold.averages) mine.count_row(slot);
        return;
      }
    }
    take(mine, slot, operand);
  };
  for (u64 first = first_row + threadIdx.x; first < rows;
       first += u64{gridDim.x} * bin_threads * bin_items) {
    const auto last = static_cast<u32>(smaller<u64>(rows - 1 - first, bin_threads * bin_items));
    decltype(source.read(0)) keys[bin_items];
    decltype(fold.read(0)) operands[bin_items];
    // A branch on a type between two reads would keep them from being in flight together.
    const auto read_all = [&](auto& items, auto read) {
#pragma unroll
      for (u32 i = 0; i < bin_items; ++i) items[i] = read(first + smaller(i * bin_threads, last));
    };
    source.with_reader([&](auto read) { read_all(keys, read); });
    if (std::is_same_v<Fold, fold_floats> && fold.has_f32()) {
      read_all(operands, [&](u64 row) { return fold.read_f32(row); });
    } else {
      read_all(operands, [&](u64 row) { return fold.read(row); });
    }
#pragma unroll
    for (u32 i = 0; i < bin_items; ++i) {
      const u32 bin = bin_of(keys[i]);
      if (i * bin_threads > last) continue;
      if (bin >= bins) {
        if (job.outside.device != nullptr)
          job.outside.report(async::fault::key_out_of_range, first + i * bin_threads);
      } else if (const u32 slot = slot_of(bin); slot != no_bin) {
        take_in_slot(slot, operands[i]);
      } else if (!add_guessed(job, guess, bin, operands[i])) {
        take(job.totals, bin, operands[i]);
      }
    }
  }
  const bool lost = __syncthreads_or(!whole) != 0;
  if (threadIdx.x == 0 && lost && job.bad_guess != nullptr) *job.bad_guess = 1;

  slot_of.for_each(bins, [&](u32 bin, u32 slot) {
    if constexpr (Pass == bin_pass::extremes) {
      atomic_max(&job.totals.extreme(bin), mine.extreme(slot));
    } else {
      for (u32 i = 0; i < sums_per_key; ++i) {
        if (const u64 sum = mine.sum(slot, i); sum != 0) atomic_add(&job.totals.sum(bin, i), sum);
      }
      if (mine.specials(slot) != 0) atomicOr(&job.totals.specials(bin), mine.specials(slot));
    }
  });
}

/// With values, each bin's extreme starts as the position of four times the largest in a sample.
/// Every block reads the same sample.
__global__ __launch_bounds__(clear_threads) void clear_totals_kernel(bin_job job,
                                                                     value_reader values,
                                                                     outcome_ref outcome) {
  follow_previous_kernel();
  if (grid_thread() == 0 && outcome.device != nullptr) outcome.clear();
  __shared__ u32 position;
  if (threadIdx.x == 0) position = 0;
  __syncthreads();
  if (values.bytes != nullptr) {
    const double value = values.real(sample_row(threadIdx.x, clear_threads, job.rows.most));
    atomicMax(&position, static_cast<u32>(float_sum::position_of(4 * value)));
  }
  __syncthreads();
  for (u64 word = grid_thread(); word < job.totals.keys * device_totals::words_per_key;
       word += u64{gridDim.x} * clear_threads) {
    job.totals.words[word] = word < job.totals.keys ? position : 0;
  }
}

template <class Fold>
struct emit_bin {
  __device__ void operator()(u64 bin) const {
    const auto key = static_cast<u32>(bin);
    if (!emit_totals(fold, bin, totals.extreme(key), totals.specials(key),
                     [&](u32 index) { return totals.sum(key, index); }))
      outcome.report(async::fault::overflow, bin);
  }

  device_totals totals;
  Fold fold;
  outcome_ref outcome;
};

template <class Code>
struct emit_key {
  __device__ void operator()(u64 bin) const { keys.put(bin, codes[bin]); }

  const Code* codes;
  key_writer<Code> keys;
};

/// `emit(totals)` is called when they should be complete, and returns whether they are of use.
/// After a bad guess it is called again.
template <class Source, class Fold, class Emit>
void total_bins(context& ctx, const Source& source, Fold fold, row_count rows, bool drop_outside,
                outcome_ref outcome, Emit emit) {
  const u32 bins = source.size();
  const buffer<u64> words(ctx, bins * device_totals::words_per_key);
  bin_job job{rows, {words.data(), bins}, bins, drop_outside ? outcome_ref{} : outcome, nullptr};
  std::size_t shared = source.shared_bytes();
  if (shared + bins * shared_totals::bytes_per_key > ctx.shared_bytes() ||
      (source.shared_bytes() == 0 && bins > ctx.thresholds().narrow_bins)) {
    shared += bin_slots::words_for(bins) * sizeof(u32);
    job.slots =
        static_cast<u32>(smaller(ctx.thresholds().narrow_bins,
                                 (ctx.shared_bytes() - shared) / shared_totals::bytes_per_key));
    // A block with few rows saves on the most frequent bins alone.
    if (rows.most < ctx.thresholds().probe_rows / 4) job.slots = smaller(job.slots, few_slots);
  }
  shared += job.slots * shared_totals::bytes_per_key;
  // A block's count of rows has 32 bits.
  const launch_shape shape{larger(smaller<u64>(ctx.resident_blocks(2 * bin_threads, shared),
                                               divide_up(rows.most, bin_threads * bin_items)),
                                  divide_up(rows.most, u64{1} << 31)),
                           bin_threads, shared};
  const launch_shape clearing{smaller<u64>(ctx.resident_blocks(clear_threads, 0),
                                           divide_up(words.size(), 4 * clear_threads)),
                              clear_threads};

  if constexpr (std::is_same_v<Fold, fold_floats>) {
    if (ctx.may_wait() && rows.most != 0) {
      const host_visible<u32> bad_guess(ctx);
      job.bad_guess = bad_guess.get();
      ctx.launch(clear_totals_kernel, clearing, job, fold.values, outcome);
      ctx.launch(totals_kernel<bin_pass::sums, Source, Fold>, shape, source, on_device(fold), job);
      if (!emit(job.totals) || bad_guess.read() == 0) return;
      ctx.note("second-reading");
      job.bad_guess = nullptr;
    }
  }
  ctx.launch(clear_totals_kernel, clearing, job, value_reader(), outcome);
  if constexpr (needs_extremes<Fold>)
    ctx.launch(totals_kernel<bin_pass::extremes, Source, Fold>, shape, source, on_device(fold),
               job);
  if constexpr (needs_sums<Fold>)
    ctx.launch(totals_kernel<bin_pass::sums, Source, Fold>, shape, source, on_device(fold), job);
  emit(job.totals);
}

template <class Code>
bool reduce_by_dictionary(context& ctx, table_view rows, const key_sample& sample, reduce_op op,
                          result_table out, outcome& result) {
  const key_span<Code> keys(rows.keys);
  const dictionary<Code> frequent =
      find_frequent_keys(ctx, keys, sample, shared_totals::bytes_per_key);
  if (frequent.miss_share > most_missing_share) return false;
  ctx.note("dictionary");
  const dictionary_source<Code> source{keys, frequent.bins(ctx, shared_totals::bytes_per_key)};
  const outcome trial(ctx);
  result.clear();
  bool complete = false;
  with_fold(op, rows.values, nullptr, [&]<class Fold>(Fold fold) {
    total_bins(ctx, source, fold, keys.size, false, trial.ref(), [&](device_totals totals) {
      complete = !trial.fault();
      if (!complete) return false;
      fold.out = out.values.reserve(frequent.size);
      each_row(ctx, frequent.size, emit_bin<Fold>{totals, fold, result.ref()});
      return true;
    });
  });
  if (!complete) return false;
  each_row(
      ctx, frequent.size,
      emit_key<Code>{frequent.codes.data(), {out.keys.reserve(frequent.size), rows.keys.type()}});
  result.set_rows(frequent.size);
  return true;
}

template <class Code, class Fold>
struct emit_used_bin {
  __device__ void operator()(u64 row) const {
    const auto bin = static_cast<u32>(keys[row] - low);
    if (!emit_totals(fold, row, totals.extreme(bin), totals.specials(bin),
                     [&](u32 index) { return totals.sum(bin, index); }))
      outcome.report(async::fault::overflow, row);
  }

  key_span<Code> keys;
  u64 low;
  device_totals totals;
  Fold fold;
  outcome_ref outcome;
};

/// Integer keys in a narrow range are read twice: for the sums of all the bins, and for the keys.
template <class Code>
bool sum_in_window(context& ctx, table_view rows, const key_sample& sample, result_table out,
                   outcome& result) {
  const histogram_plan plan =
      plan_histogram(sample, limits_of(ctx), ctx.thresholds(), {route::dictionary});
  const key_window window = plan.window;
  if (plan.path != route::window || window.shift != 0 || is_float(rows.keys.type()) ||
      window.bins > limits_of(ctx).block_bins || !fits_sum_bins(ctx, window.bins) ||
      sample.codes.front() < window.low || sample.codes.back() - window.low >= window.bins) {
    return false;
  }
  ctx.note("shared-totals");
  const key_span<Code> keys(rows.keys);
  const dense_source<true> source{{rows.keys, wide_int{window.low} - keys.codec.flip, window.bins}};
  const outcome trial(ctx);
  scratch_column counts(ctx, dtype::u64);
  count_table table({out.keys, counts.rows}, rows.keys.type());
  std::optional<std::size_t> size;
  with_fold(reduce_op::sum, rows.values, nullptr, [&]<class Fold>(Fold fold) {
    if constexpr (needs_sums<Fold>) {
      total_bins(ctx, source, fold, keys.size, false, trial.ref(), [&](device_totals totals) {
        if (!size) {
          if (trial.fault()) return false;
          size = count_in_window(ctx, rows.keys, window, table);
          fold.out = out.values.reserve(*size);
          result.clear();
          result.set_rows(*size);
        }
        each_row(ctx, *size,
                 emit_used_bin<Code, Fold>{key_span<Code>(table.keys(*size)), window.low, totals,
                                           fold, result.ref()});
        return true;
      });
    }
  });
  return size.has_value();
}

}  // namespace

bool fits_sum_bins(const context& ctx, u64 bins) {
  return bins <= ctx.thresholds().wide_bins &&
         bins / bin_slots::word_bins * sizeof(u32) <= ctx.shared_bytes() / 4;
}

void sum_bins(context& ctx, const dense_bins& bins, row_count rows, column_view values,
              std::byte* out, bool drop_outside, outcome_ref outcome) {
  ctx.note("shared-totals");
  with_fold(reduce_op::sum, values, out, [&]<class Fold>(Fold fold) {
    if constexpr (needs_sums<Fold>) {
      const auto emit = [&](device_totals totals) {
        each_row(ctx, bins.size(), emit_bin<Fold>{totals, fold, outcome});
        return true;
      };
      if (bins.window() != nullptr) {
        total_bins(ctx, dense_source<true>{bins}, fold, rows, drop_outside, outcome, emit);
      } else {
        total_bins(ctx, dense_source<false>{bins}, fold, rows, drop_outside, outcome, emit);
      }
    }
  });
}

bool reduce_in_place(context& ctx, table_view rows, const key_sample& sample, reduce_op op,
                     result_table out, outcome& result) {
  return with_word(rows.keys.type(), [&]<class Code>(Code) {
    return (suits_dictionary(sample, ctx.thresholds()) &&
            reduce_by_dictionary<Code>(ctx, rows, sample, op, out, result)) ||
           (op == reduce_op::sum && sum_in_window<Code>(ctx, rows, sample, out, result));
  });
}

}  // namespace kvtool::detail::gpu
