// The difference as a fold with a sign.
#pragma once

#include "cuda/fold/device_folds.cuh"
#include "cuda/partition/grouping.cuh"

namespace kvtool::detail::gpu {

struct side_rule {
  // Both return false if the result does not fit and is sure to be kept.
  __device__ bool put(u64 element, double difference, bool in_a, bool in_b) const {
    store_real(out, result, element, difference);
    note(element, in_a, in_b, true);
    return true;
  }
  __device__ bool put(u64 element, wide_int difference, bool in_a, bool in_b) const {
    store(out, element, static_cast<std::int64_t>(difference));
    note(element, in_a, in_b, fits<std::int64_t>(difference));
    return fits<std::int64_t>(difference) || notes.kept != nullptr;
  }

  __device__ void note(u64 element, bool in_a, bool in_b, bool fit) const {
    if (notes.kept == nullptr || !join_keeps(notes.join, in_a, in_b)) return;
    notes.kept[element / width] = 1;
    if (!fit) notes.overflows[element / width] = 1;
  }

  value_reader a;
  value_reader b;
  u64 a_elements;
  u64 width;
  join_notes notes;
  dtype result;
  std::byte* out;
};

/// `Sum` is float_sum or wide_int. Elements of the second side follow those of the first.
template <class Sum>
struct fold_sides : side_rule {
  static constexpr bool reals = std::is_same_v<Sum, float_sum>;
  static constexpr bool tries_plain_sums = reals;

  struct operand {
    std::conditional_t<reals, double, wide_int> value;
    bool in_a;
  };
  struct state {
    Sum a;
    Sum b;
    u64 in_a;
    u64 in_b;
  };

  /// Where each side's plain sum is exact, so is their difference, which is all that is kept.
  struct plain {
    __device__ void add(operand added) {
      difference.add(added.in_a ? added.value : -added.value);
      sides |= added.in_a ? 1 : 2;
    }
    __device__ friend plain operator+(plain x, plain y) {
      return {x.difference + y.difference, x.sides | y.sides};
    }
    [[nodiscard]] __device__ bool is_exact(u64 rows) const { return difference.is_exact(rows); }

    plain_sum difference;
    u64 sides;
  };

  [[nodiscard]] __device__ operand read(u64 element) const {
    const bool in_a = element < a_elements;
    value_reader side = in_a ? a : b;
    if constexpr (reals) {
      return {side.real(in_a ? element : element - a_elements), in_a};
    } else {
      return {side.integer(in_a ? element : element - a_elements), in_a};
    }
  }

  __device__ static void add(state& total, operand added, u64 /*result*/) {
    // Adding zero to the other side changes nothing, and costs less than lanes that diverge.
    if constexpr (reals) {
      total.a.add(added.in_a ? added.value : 0);
      total.b.add(added.in_a ? 0 : added.value);
    } else {
      total.a += added.in_a ? added.value : -added.value;
    }
    total.in_a |= added.in_a ? 1 : 0;
    total.in_b |= added.in_a ? 0 : 1;
  }

  __device__ static state combine(const state& x, const state& y) {
    return {x.a + y.a, x.b + y.b, x.in_a | y.in_a, x.in_b | y.in_b};
  }

  __device__ static state combine_lanes(const state& part, u32 lanes, u32 spacing)
    requires reals
  {
    const u32 sides = warp_combine(
        static_cast<u32>(part.in_a + 2 * part.in_b), [](u32 x, u32 y) { return x | y; }, lanes,
        spacing);
    return {add_lanes(part.a, lanes, spacing), add_lanes(part.b, lanes, spacing), sides % 2,
            sides / 2};
  }

  [[nodiscard]] __device__ bool suits_plain_sums() const {
    return larger(a.width, b.width) <= sizeof(float);
  }
  [[nodiscard]] __device__ bool has_f32() const {
    return a.type == dtype::f32 && b.type == dtype::f32;
  }
  [[nodiscard]] __device__ operand read_f32(u64 element) const {
    const bool in_a = element < a_elements;
    return {load<float>(in_a ? a.bytes : b.bytes, in_a ? element : element - a_elements), in_a};
  }
  __device__ void emit_plain(u64 element, plain total, u64 /*rows*/) const {
    put(element, total.difference.sum, (total.sides & 1) != 0, (total.sides & 2) != 0);
  }

  [[nodiscard]] __device__ bool emit(u64 element, const state& total, u64 /*rows*/) const {
    if constexpr (reals) {
      return put(element, total.a.value() - total.b.value(), total.in_a != 0, total.in_b != 0);
    } else {
      return put(element, total.a, total.in_a != 0, total.in_b != 0);
    }
  }
};

}  // namespace kvtool::detail::gpu
