// What kernels add to the folds of columns/aggregates.hpp. A fold that has a `plain` state is tried
// with that first.
#pragma once

#include "columns/aggregates.hpp"
#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// A sum in one double, of values with at most 24 significant bits. If their magnitudes are close
/// enough, no addition rounds and a float_sum would drop nothing, so the two agree.
struct plain_sum {
  __device__ void add(double value) {
    const auto magnitude = static_cast<u32>(bit_cast<u64>(value) >> 32) & 0x7FFFFFFFU;
    sum += value;
    largest = larger(largest, magnitude);
    // Zero must not count as the least.
    negated_least = larger(negated_least, 0 - magnitude);
  }

  __device__ friend plain_sum operator+(plain_sum a, plain_sum b) {
    return {a.sum + b.sum, larger(a.largest, b.largest), larger(a.negated_least, b.negated_least)};
  }

  [[nodiscard]] __device__ bool is_exact(u64 rows) const {
    constexpr u32 spare_bits = 53 - 24;
    return (largest >> 20) - ((0 - negated_least) >> 20) + bit_width(rows) <= spare_bits;
  }

  /// An exact sum, at the position of its largest value. Its lowest digit is zero, and the others
  /// are not those that adding the values one by one would give. So it stands for them only until
  /// it is raised by two positions.
  [[nodiscard]] __device__ float_sum as_float_sum() const {
    if (sum - sum != 0) return float_sum(sum);
    float_sum total;
    total.position = float_sum::position_of(bit_cast<double>(u64{largest} << 32));
    double rest = sum;
#pragma unroll
    for (int digit = float_sum::digit_count - 1; digit != 0 && rest != 0; --digit) {
      const int unit = float_sum::digit_bits * (total.position + digit - 1) - 1074;
      const double whole = trunc(ldexp(rest, -unit));
      total.digits[digit] = static_cast<std::int64_t>(whole);
      rest -= ldexp(whole, unit);
    }
    return total;
  }

  double sum;
  /// The upper words of magnitudes.
  u32 largest;
  u32 negated_least;
};

template <class Fold>
struct device_fold : Fold {
  using state = typename Fold::state;
  using plain = plain_sum;
  static constexpr bool tries_plain_sums = std::is_same_v<Fold, fold_floats>;

  [[nodiscard]] __device__ bool suits_plain_sums() const {
    return this->values.width <= sizeof(float);
  }
  [[nodiscard]] __host__ __device__ bool has_f32() const { return this->values.type == dtype::f32; }
  [[nodiscard]] __device__ float read_f32(u64 element) const {
    return load<float>(this->values.bytes, element);
  }
  __device__ static float_sum state_of(plain_sum total) { return total.as_float_sum(); }
  __device__ void emit_plain(u64 result, plain_sum total, u64 rows) const {
    this->emit_exact(result, total.sum, rows);
  }
};

/// `warp_combine` of float sums. Raising them to one position first leaves only integers to add.
__device__ inline float_sum add_lanes(float_sum total, u32 lanes, u32 spacing) {
  const auto across = [&](auto part, auto combine) {
    return warp_combine(part, combine, lanes, spacing);
  };
  total.raise_to(across(total.position, [](auto a, auto b) { return larger(a, b); }));
  for (std::int64_t& digit : total.digits)
    digit = across(digit, [](auto a, auto b) { return a + b; });
  if (__any_sync(all_lanes, total.specials != 0) != 0)
    total.specials = across(total.specials, [](u32 a, u32 b) { return a | b; });
  return total;
}

/// `warp_combine` of a fold's states.
template <class Fold>
__device__ auto combine_lanes(typename Fold::state part, u32 lanes, u32 spacing = 1) {
  if constexpr (std::is_same_v<typename Fold::state, float_sum>) {
    return add_lanes(part, lanes, spacing);
  } else if constexpr (requires { Fold::combine_lanes(part, lanes, spacing); }) {
    return Fold::combine_lanes(part, lanes, spacing);
  } else {
    return warp_combine(part, [](auto a, auto b) { return Fold::combine(a, b); }, lanes, spacing);
  }
}

template <class Fold>
device_fold<Fold> on_device(Fold fold) {
  return {fold};
}

}  // namespace kvtool::detail::gpu
