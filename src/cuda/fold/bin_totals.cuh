// Blocks keep totals in shared memory and merge them in the end. A float sum needs each key's
// largest value first, which costs a second read. So a call that can wait, or is large, guesses one
// position of the digits for all keys. If no bit of any value falls outside them, the sums are
// exact, and thus the same as with each key's own position.
//
// A source has `read(row)`, and `bind`s to a function from that to a bin, or to at least `size()`.
// `with_reader` passes on a form of `read` that does not branch on the keys' type.
#pragma once

#include "base/sampling.hpp"
#include "cuda/block/sorted_index.cuh"
#include "cuda/fold/shared_totals.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 bin_threads = 1024;
inline constexpr u32 bin_items = 4;
inline constexpr u32 clear_threads = 256;
inline constexpr u32 few_slots = 512;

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

struct bin_job {
  row_count rows;
  device_totals totals;
  /// The bins that a block has room for.
  u32 slots;
  /// Told of rows without a bin, unless it has no record.
  outcome_ref outside;
  /// Set if a value did not fit the guessed digits, if not null.
  u32* bad_guess = nullptr;
  /// If not null, the kernels do nothing unless this is set.
  const u32* only_if = nullptr;
};

/// While the sums are exact it does not matter how a value is spread over the digits. So one that
/// fits a single 64-bit digit, even added to all the other rows, needs a single atomic. Returns
/// whether it did.
template <class Fold, class Operand>
__device__ bool add_guessed(const bin_job& job, const device_fold<Fold>& fold, std::int32_t guess,
                            u32 bin, Operand value) {
  if constexpr (std::is_same_v<Fold, fold_floats>) {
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
    if (fold.averages) job.totals.count_row(bin);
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
  if (first_row >= rows || (job.only_if != nullptr && *job.only_if == 0)) return;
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
      raise(totals, fold, key, operand);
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
      } else if (!add_guessed(job, fold, guess, bin, operands[i])) {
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
    }
    if (mine.specials(slot) != 0) atomicOr(&job.totals.specials(bin), mine.specials(slot));
  });
}

/// With values, each bin's extreme starts as the position of four times the largest in a sample.
/// Every block reads the same sample.
static __global__ __launch_bounds__(clear_threads) void clear_totals_kernel(bin_job job,
                                                                            value_reader values,
                                                                            outcome_ref outcome) {
  follow_previous_kernel();
  if (job.only_if != nullptr && *job.only_if == 0) return;
  if (grid_thread() == 0 && outcome.device != nullptr) outcome.clear();
  if (grid_thread() == 0 && job.bad_guess != nullptr) *job.bad_guess = 0;
  __shared__ u32 position;
  if (threadIdx.x == 0) position = 0;
  __syncthreads();
  if (values.bytes != nullptr && job.rows() != 0) {
    const double value = values.real(sample_row(threadIdx.x, clear_threads, job.rows()));
    atomicMax(&position, static_cast<u32>(float_sum::position_of(4 * value)));
  }
  __syncthreads();
  for (u64 word = grid_thread(); word < job.totals.keys * device_totals::words_per_key;
       word += u64{gridDim.x} * clear_threads) {
    job.totals.words[word] = word < job.totals.keys ? position : 0;
  }
}

/// `emit(totals)` is called when they should be complete, and returns whether they are of use.
/// After a bad guess it is called again.
template <class Source, class Fold, class Emit>
void total_bins(context& ctx, const Source& source, Fold fold, row_count rows, bool drop_outside,
                outcome_ref outcome, Emit emit) {
  const u32 bins = source.size();
  const buffer<u64> words(ctx, bins * device_totals::words_per_key + 1);
  bin_job job{rows, {words.data(), bins}, bins, drop_outside ? outcome_ref{} : outcome};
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
    if (rows.most != 0 && (ctx.may_wait() || rows.most >= ctx.thresholds().probe_rows / 4)) {
      const host_visible<u32> bad_guess(ctx);
      job.bad_guess =
          ctx.may_wait() ? bad_guess.get() : typed<u32>(words.bytes()) + 2 * (words.size() - 1);
      ctx.launch(clear_totals_kernel, clearing, job, fold.values, outcome);
      ctx.launch(totals_kernel<bin_pass::sums, Source, Fold>, shape, source, on_device(fold), job);
      if (ctx.may_wait()) {
        if (!emit(job.totals) || bad_guess.read() == 0) return;
        ctx.note("second-reading");
      } else {
        job.only_if = job.bad_guess;
      }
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

}  // namespace kvtool::detail::gpu
