// A fold's state for each of a few keys in shared memory, updated with atomics whose order cannot
// matter. It takes up to two rounds over the rows, with a barrier between: `raise` finds each key's
// extreme, which for a float sum is the position of its digits, and `add` adds digits.
#pragma once

#include "cuda/fold/device_folds.cuh"
#include "cuda/runtime/outcome.cuh"

namespace kvtool::detail::gpu {

template <class Fold>
inline constexpr bool needs_extremes = !std::is_same_v<Fold, fold_integers>;
template <class Fold>
inline constexpr bool needs_sums = !std::is_same_v<Fold, fold_extremes>;

/// Each key has the digits of its sum, then its number of rows.
inline constexpr u32 sums_per_key = float_sum::digit_count + 1;

class shared_totals {
 public:
  static constexpr u32 words_per_key = 2 + 2 * sums_per_key + 1;
  static constexpr std::size_t bytes_per_key = words_per_key * sizeof(u32);

  /// The whole block calls it, and then passes a barrier.
  __device__ shared_totals(std::byte* memory, u32 keys)
      : words_(reinterpret_cast<u32*>(memory)), keys_(keys) {
    for (u32 i = threadIdx.x; i < keys * words_per_key; i += blockDim.x) words_[i] = 0;
  }

  [[nodiscard]] __device__ u64& extreme(u32 key) const {
    return reinterpret_cast<u64*>(words_)[key];
  }
  [[nodiscard]] __device__ u32& specials(u32 key) const { return words_[2 * keys_ + key]; }
  [[nodiscard]] __device__ u64 sum(u32 key, u32 index) const {
    return u64{high(key, index)} << 32 | low(key, index);
  }

  __device__ void add_digit(u32 key, u32 index, std::int32_t digit) const {
    const auto bits = static_cast<u32>(digit);
    const u32 carry =
        (atomicAdd(&low(key, index), bits) + bits < bits ? 1 : 0) - (digit < 0 ? 1 : 0);
    if (carry != 0) atomicAdd(&high(key, index), carry);
  }
  __device__ void count_row(u32 key) const { atomicAdd(&low(key, float_sum::digit_count), 1); }

 private:
  // A 64-bit sum is two words, since only 32-bit atomics are native in shared memory.
  [[nodiscard]] __device__ u32& low(u32 key, u32 index) const {
    return words_[(3 + index) * keys_ + key];
  }
  [[nodiscard]] __device__ u32& high(u32 key, u32 index) const {
    return low(key, index + sums_per_key);
  }

  u32* words_;
  u32 keys_;
};

/// The same in device memory, where every digit has 64 bits.
struct device_totals {
  static constexpr std::size_t words_per_key = sums_per_key + 2;

  [[nodiscard]] __device__ u64& extreme(u32 key) const { return words[key]; }
  [[nodiscard]] __device__ u32& specials(u32 key) const {
    return reinterpret_cast<u32*>(words + keys)[key];
  }
  [[nodiscard]] __device__ u64& sum(u32 key, u32 index) const {
    return words[u64{2 + index} * keys + key];
  }
  __device__ void add_digit(u32 key, u32 index, std::int64_t digit) const {
    atomic_add(&sum(key, index), static_cast<u64>(digit));
  }
  __device__ void count_row(u32 key) const { add_digit(key, float_sum::digit_count, 1); }

  u64* words;
  u32 keys;
};

/// Writes a key's totals as result `row`, which is zero if it has no rows.
template <class Fold>
__device__ void emit_totals(const device_totals& totals, u32 key, const Fold& fold, u64 row,
                            outcome_ref outcome) {
  typename Fold::state state{};
  const auto digit = [&](u32 index) { return static_cast<std::int64_t>(totals.sum(key, index)); };
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    for (u32 i = 0; i < float_sum::digit_count; ++i) state.digits[i] = digit(i);
    state.position = static_cast<std::int32_t>(totals.extreme(key));
    state.specials = totals.specials(key);
  } else if constexpr (std::is_same_v<Fold, fold_integers>) {
    for (u32 i = float_sum::digit_count; i-- != 0;)
      state = state * (1 << float_sum::digit_bits) + digit(i);
  } else {
    state = totals.extreme(key);
    if (state == 0 && totals.specials(key) == 0) {
      const dtype type = fold.values.type;
      if (is_half(type)) return store(fold.out, row, u16{0});
      return with_type(type, [&](auto zero) { store(fold.out, row, zero); });
    }
  }
  if (!fold.emit(row, state, larger<u64>(totals.sum(key, float_sum::digit_count), 1)))
    outcome.report(async::fault::overflow, row);
}

/// Nearly every row loses to the extreme so far, so a look saves the atomic.
template <class Totals>
__device__ void raise(const Totals& totals, u32 key, u64 rank) {
  u64& extreme = totals.extreme(key);
  if (rank >
      cuda::atomic_ref<u64, cuda::thread_scope_device>(extreme).load(cuda::memory_order_relaxed))
    atomic_max(&extreme, rank);
}

template <class Totals>
__device__ void raise(const Totals& totals, const fold_floats& /*fold*/, u32 key, double value) {
  raise(totals, key, static_cast<u64>(float_sum::position_of(value)));
}

/// The lowest rank leaves a mark, so that its key does not seem to have no rows.
template <class Totals>
__device__ void raise(const Totals& totals, const fold_extremes& /*fold*/, u32 key, u64 rank) {
  if (rank == 0) totals.specials(key) = 1;
  raise(totals, key, rank);
}

/// Returns whether all of the value lies within the digits that the key's extreme selects.
template <class Totals>
__device__ bool add(const Totals& totals, const fold_floats& fold, u32 key, double value) {
  const float_sum::term term(value);
  if (term.specials != 0) atomicOr(&totals.specials(key), term.specials);
  const std::int32_t lowest = term.position - static_cast<std::int32_t>(totals.extreme(key)) + 1;
  if (lowest > 1) return false;
  bool whole = true;
#pragma unroll
  for (std::int32_t i = 0; i < 3; ++i) {
    if (term.digits[i] == 0) continue;
    whole &= lowest + i >= 0;
    if (lowest + i >= 0) totals.add_digit(key, lowest + i, term.digits[i]);
  }
  if (fold.averages) totals.count_row(key);
  return whole;
}

/// Adds values to sums that all have one position, and that count only if no bit is lost. It then
/// does not matter how a value is spread over the digits, so rounding can cut it up.
class digit_cutter {
 public:
  /// It takes nothing at position 0, nor where its constants would overflow.
  __device__ explicit digit_cutter(u32 position)
      : position_(position), limit_(position != 0 && position <= 76 ? power_for(2) : 0) {}

  /// Whether the value is finite, and its own position is not higher.
  [[nodiscard]] __device__ bool takes(double value) const { return fabs(value) < limit_; }

  /// Returns whether no bit was lost.
  __device__ bool add(const shared_totals& totals, u32 key, double value) const {
#pragma unroll
    for (u32 digit = float_sum::digit_count; digit-- != 0;) {
      // Adding it rounds to a multiple of the digit's unit, which then stands in the low bits.
      const double rounder = 1.5 * power_for(digit);
      const double rounded = value + rounder;
      value -= rounded - rounder;
      totals.add_digit(key, digit, __double2loint(rounded));
      if (digit + 1 != float_sum::digit_count && value == 0) return true;
    }
    return false;
  }

 private:
  /// 2^52 of a digit's units.
  [[nodiscard]] __device__ double power_for(u32 digit) const {
    return bit_cast<double>(u64{float_sum::digit_bits * (position_ + digit - 1) + 1} << 52);
  }

  u32 position_;
  double limit_;
};

template <class Totals>
__device__ bool add(const Totals& totals, const fold_integers& fold, u32 key, wide_int value) {
  constexpr std::int32_t mask = (1 << float_sum::digit_bits) - 1;
  const std::int32_t digits[3] = {static_cast<std::int32_t>(value) & mask,
                                  static_cast<std::int32_t>(value >> float_sum::digit_bits) & mask,
                                  static_cast<std::int32_t>(value >> (2 * float_sum::digit_bits))};
#pragma unroll
  for (u32 i = 0; i < 3; ++i) {
    if (digits[i] != 0) totals.add_digit(key, i, digits[i]);
  }
  if (fold.averages) totals.count_row(key);
  return true;
}

}  // namespace kvtool::detail::gpu
