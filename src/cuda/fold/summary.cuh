// A sum or a mean that finds the least and the greatest value on its way. They are those that
// fold_extremes gives: a NaN wins, and there is one zero.
#pragma once

#include <cmath>

#include "cuda/fold/device_folds.cuh"

namespace kvtool::detail::gpu {

/// Either may be null.
struct extreme_places {
  std::byte* least = nullptr;
  std::byte* greatest = nullptr;
};

/// `Number` is double or wide_int, and so holds any value exactly.
template <class Number>
struct value_range {
  __host__ __device__ static constexpr Number beyond() {
    if constexpr (std::is_same_v<Number, double>) {
      return HUGE_VAL;
    } else {
      return Number{1} << 64;
    }
  }

  __device__ void widen(const value_range& other) {
    if (other.least < least || other.least != other.least) least = other.least;
    if (other.greatest > greatest || other.greatest != other.greatest) greatest = other.greatest;
  }

  Number least = beyond();
  Number greatest = -beyond();
};

/// A float_sum or a plain_sum, with the range of its values.
template <class Sum>
struct ranged_sum : Sum {
  __device__ void add(double value) {
    Sum::add(value);
    range.widen({value, value});
  }
  __device__ friend ranged_sum operator+(ranged_sum a, const ranged_sum& b) {
    a.range.widen(b.range);
    return {static_cast<const Sum&>(a) + static_cast<const Sum&>(b), a.range};
  }

  value_range<double> range;
};

template <class Fold>
struct summary_fold;

template <>
struct summary_fold<fold_floats> {
  using state = ranged_sum<float_sum>;
  using plain = ranged_sum<plain_sum>;
  static constexpr bool tries_plain_sums = true;

  [[nodiscard]] __device__ double read(u64 element) const { return sums.read(element); }
  __device__ static void add(state& total, double value, u64 /*result*/) { total.add(value); }
  __device__ static state combine(const state& a, const state& b) { return a + b; }
  [[nodiscard]] __device__ bool emit(u64 result, const state& total, u64 rows) const {
    emit_range(result, total.range);
    return sums.emit(result, total, rows);
  }

  [[nodiscard]] __device__ bool suits_plain_sums() const { return sums.suits_plain_sums(); }
  [[nodiscard]] __device__ bool has_f32() const { return sums.has_f32(); }
  [[nodiscard]] __device__ float read_f32(u64 element) const { return sums.read_f32(element); }
  __device__ static state state_of(const plain& total) {
    return {total.as_float_sum(), total.range};
  }
  __device__ void emit_plain(u64 result, const plain& total, u64 rows) const {
    emit_range(result, total.range);
    sums.emit_plain(result, total, rows);
  }

  __device__ void emit_range(u64 result, value_range<double> range) const {
    if (out.least != nullptr) store_real(out.least, sums.values.type, result, range.least);
    if (out.greatest != nullptr) store_real(out.greatest, sums.values.type, result, range.greatest);
  }

  device_fold<fold_floats> sums;
  extreme_places out;
};

template <>
struct summary_fold<fold_integers> {
  struct state {
    wide_int sum;
    value_range<wide_int> range;
  };
  static constexpr bool tries_plain_sums = false;

  [[nodiscard]] __device__ wide_int read(u64 element) const { return sums.read(element); }
  __device__ static void add(state& total, wide_int value, u64 /*result*/) {
    total = combine(total, {value, {value, value}});
  }
  __device__ static state combine(state a, const state& b) {
    a.range.widen(b.range);
    return {a.sum + b.sum, a.range};
  }
  [[nodiscard]] __device__ bool emit(u64 result, const state& total, u64 rows) const {
    const u32 width = sums.values.width;
    if (out.least != nullptr)
      store_bits(out.least, width, result, static_cast<u64>(total.range.least));
    if (out.greatest != nullptr)
      store_bits(out.greatest, width, result, static_cast<u64>(total.range.greatest));
    return sums.emit(result, total.sum, rows);
  }

  device_fold<fold_integers> sums;
  extreme_places out;
};

}  // namespace kvtool::detail::gpu
