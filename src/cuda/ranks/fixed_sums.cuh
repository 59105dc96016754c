// Sums in a few integer words of one scale, which atomics can add in any order. Where no bit is
// lost, they are what a fold's own state would hold.
#pragma once

#include <kvtool/detail/rules/float_sum.hpp>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// The bits that some values use. A float's are counted from 2^-1074. It starts as zeros, and grows
/// with `max`.
struct used_bits {
  /// Takes the bits of an f32 or an f64. Those of infinities and NaNs end beyond all others.
  template <class Word>
  __device__ void add(Word stored) {
    constexpr bool wide = sizeof(Word) == sizeof(double);
    constexpr u32 fraction_bits = wide ? 52 : 23;
    constexpr u32 top = wide ? 0x7FF : 0xFF;
    if (static_cast<Word>(stored << 1) == 0) return;
    const u32 biased = static_cast<u32>(stored >> fraction_bits) & top;
    const u32 lowest = larger(biased, 1U) - 1 + (wide ? 0 : 1074 - 149);
    const Word digits = stored | Word{1} << fraction_bits;
    end = larger(end, biased == top ? 4096 : lowest + fraction_bits + 1);
    not_first = larger<u32>(not_first, ~(lowest - 1 +
                                         (wide ? __ffsll(static_cast<long long>(digits))
                                               : __ffs(static_cast<int>(digits)))));
  }

  u32 end;
  u32 not_first;
};

/// How values are cut into words, the highest first, so that most values touch only one.
struct fixed_scale {
  static constexpr u32 most_words = 3;

  __device__ fixed_scale(used_bits used, u64 rows)
      : end(static_cast<int>(used.end)),
        first(used.end != 0 ? static_cast<int>(~used.not_first) : 0),
        word_bits(63 - bit_width(rows | 1U)),
        words(divide_up(end - first, word_bits)) {}

  /// Whether the words hold every sum, and a float_sum would drop nothing. It keeps away from both
  /// ends of the exponents, and so from infinities and NaNs.
  [[nodiscard]] __device__ bool is_exact(bool reals) const {
    constexpr int margin = 128;
    constexpr int digit = float_sum::digit_bits;
    const bool fits = words <= most_words && end - first <= 63 + word_bits;
    return fits &&
           (!reals || words == 0 ||
            (first >= margin && end < 2047 - margin && first >= ((end - 53) / digit - 1) * digit));
  }

  [[nodiscard]] __device__ int unit_of(u32 word) const {
    return larger(first, end - static_cast<int>(word + 1) * word_bits);
  }
  [[nodiscard]] __device__ int bits_of(u32 word) const {
    return end - static_cast<int>(word) * word_bits - unit_of(word);
  }

  // Both call `add(word, digit)` for each digit that is not zero.
  template <class Add>
  __device__ void cut_real(double value, Add add) const {
    const auto power = [](int exponent) { return __hiloint2double((exponent + 1023) << 20, 0); };
    value *= power(1074 - unit_of(0));
#pragma unroll 1
    for (u32 word = 0; value != 0; ++word) {
      const double whole = trunc(value);
      if (whole != 0) add(word, static_cast<u64>(static_cast<std::int64_t>(whole)));
      value -= whole;
      if (value != 0) value *= power(bits_of(word + 1));
    }
  }
  template <class Add>
  __device__ void cut_integer(wide_int value, Add add) const {
    auto rest = static_cast<u64>(value < 0 ? -value : value);
#pragma unroll 1
    for (u32 word = 0; rest != 0; ++word) {
      const u64 digit = rest >> unit_of(word);
      if (digit != 0) add(word, value < 0 ? 0 - digit : digit);
      rest -= digit << unit_of(word);
    }
  }

  /// In units of the first bit. A sum's words lie `stride` apart.
  [[nodiscard]] __device__ wide_int total_of(const u64* sum, u64 stride) const {
    wide_int total = 0;
    for (u32 word = 0; word < words; ++word)
      total =
          total * (wide_int{1} << bits_of(word)) + static_cast<std::int64_t>(sum[word * stride]);
    return total;
  }

  /// With `to_odd`, it rounds so that rounding again to a narrower type is as good as once.
  [[nodiscard]] __device__ double real_of(wide_int total, bool to_odd = false) const {
    if (to_odd) {
      const auto magnitude = static_cast<wide_uint>(total < 0 ? -total : total);
      const auto high = static_cast<u64>(magnitude >> 64);
      const int bits = high != 0 ? 64 + bit_width(high) : bit_width(static_cast<u64>(magnitude));
      const wide_int unit = wide_int{1} << larger(bits - 53, 0);
      if ((total & (unit - 1)) != 0) total = (total & -unit) | unit;
    }
    return scaled_quotient(total, first - 1074, 1);
  }

  int end;
  int first;
  int word_bits;
  u32 words;
};

}  // namespace kvtool::detail::gpu
