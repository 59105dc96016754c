// A fold's state for each of a few keys in shared memory, updated with atomics whose order cannot
// matter. It takes up to two rounds over the rows, with a barrier between: `raise` finds each key's
// extreme, which for a float sum is the position of its digits, and `add` adds digits.
#pragma once

#include "columns/folds.hpp"
#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

template <class Fold>
inline constexpr bool needs_extremes = !std::is_same_v<Fold, fold_integers>;
template <class Fold>
inline constexpr bool needs_sums = !std::is_same_v<Fold, fold_extremes>;

__device__ inline double operand_at(const fold_floats& fold, u64 row) {
  return fold.values.real(row);
}
__device__ inline wide_int operand_at(const fold_integers& fold, u64 row) {
  return fold.values.integer(row);
}
__device__ inline u64 operand_at(const fold_extremes& fold, u64 row) { return fold.rank(row); }

/// Each key has the digits of its sum, then its number of rows.
inline constexpr u32 sums_per_key = float_sum::digit_count + 1;

/// Builds a key's state from its extreme and `sum_at(index)`, and emits it.
template <class Fold, class SumAt>
__device__ bool emit_totals(const Fold& fold, u64 row, u64 extreme, u32 specials, SumAt sum_at) {
  typename Fold::state state{};
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    for (u32 i = 0; i < float_sum::digit_count; ++i)
      state.digits[i] = static_cast<std::int64_t>(sum_at(i));
    state.position = static_cast<std::int32_t>(extreme);
    state.specials = specials;
  } else if constexpr (std::is_same_v<Fold, fold_integers>) {
    for (u32 i = float_sum::digit_count; i-- != 0;)
      state = state * (1 << float_sum::digit_bits) + static_cast<std::int64_t>(sum_at(i));
  } else {
    state = extreme;
  }
  return fold.emit(row, state, sum_at(float_sum::digit_count));
}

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

  /// Nearly every row loses to the extreme so far, so a look saves the atomic.
  __device__ void raise(u32 key, u64 rank) const {
    if (rank > cuda::atomic_ref<u64, cuda::thread_scope_block>(extreme(key))
                   .load(cuda::memory_order_relaxed))
      atomic_max(&extreme(key), rank);
  }
  __device__ void raise(u32 key, double value) const {
    raise(key, static_cast<u64>(float_sum::position_of(value)));
  }

  __device__ void add(const fold_floats& fold, u32 key, double value) const {
    const float_sum::term term(value);
    if (term.specials != 0) atomicOr(&specials(key), term.specials);
    const std::int32_t lowest = term.position - static_cast<std::int32_t>(extreme(key)) + 1;
    for (std::int32_t i = 0; i < 3; ++i) {
      if (lowest + i >= 0) add_digit(key, lowest + i, term.digits[i]);
    }
    if (fold.averages) count_row(key);
  }

  __device__ void add(const fold_integers& /*fold*/, u32 key, wide_int value) const {
    constexpr std::int32_t mask = (1 << float_sum::digit_bits) - 1;
    add_digit(key, 0, static_cast<std::int32_t>(value) & mask);
    add_digit(key, 1, static_cast<std::int32_t>(value >> float_sum::digit_bits) & mask);
    add_digit(key, 2, static_cast<std::int32_t>(value >> (2 * float_sum::digit_bits)));
    count_row(key);
  }

 private:
  // A 64-bit sum is two words, since only 32-bit atomics are native in shared memory.
  [[nodiscard]] __device__ u32& low(u32 key, u32 index) const {
    return words_[(3 + index) * keys_ + key];
  }
  [[nodiscard]] __device__ u32& high(u32 key, u32 index) const {
    return low(key, index + sums_per_key);
  }

  __device__ void count_row(u32 key) const { atomicAdd(&low(key, float_sum::digit_count), 1); }

  __device__ void add_digit(u32 key, u32 index, std::int32_t digit) const {
    if (digit == 0) return;
    const auto bits = static_cast<u32>(digit);
    const u32 carry =
        (atomicAdd(&low(key, index), bits) + bits < bits ? 1 : 0) - (digit < 0 ? 1 : 0);
    if (carry != 0) atomicAdd(&high(key, index), carry);
  }

  u32* words_;
  u32 keys_;
};

}  // namespace kvtool::detail::gpu
