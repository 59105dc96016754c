// The bin of a key of any type in a dense histogram, or of a number in a range of equal bins.
#pragma once

#include <kvtool/equal_bins.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cuda/counters/classifiers.cuh"

namespace kvtool::detail::gpu {

class dense_bins {
 public:
  /// Keys are not 16-bit floats.
  dense_bins(column_view keys, wide_int min, u64 bins)
      : keys_(keys), width_(static_cast<u32>(size_of(keys.type()))), min_(min), bins_(bins) {
    if (is_float(keys.type())) return;
    const bool is_signed = is_signed_integer(keys.type());
    reachable_ = reachable_bins(static_cast<int>(8 * width_), is_signed, min, bins);
    flip_ = is_signed ? u64{1} << (8 * width_ - 1) : 0;
    by_window_ = true;
  }
  dense_bins(column_view values, const equal_bins& range)
      : keys_(values),
        width_(static_cast<u32>(size_of(values.type()))),
        bins_(range.bins),
        range_(range),
        by_range_(true) {}

  [[nodiscard]] __host__ __device__ u64 size() const { return bins_; }
  [[nodiscard]] __host__ __device__ wide_int min() const { return min_; }
  /// For integer keys, the bins that they can reach.
  [[nodiscard]] const dense_window* window() const { return by_window_ ? &reachable_ : nullptr; }
  [[nodiscard]] const equal_bins* range() const { return by_range_ ? &range_ : nullptr; }

  [[nodiscard]] __host__ __device__ u32 key_width() const { return width_; }
  [[nodiscard]] __device__ const std::byte* key_bytes() const { return keys_.bytes; }
  [[nodiscard]] __device__ u64 read(u64 row) const { return load_bits(keys_.bytes, width_, row); }

  /// The bin of what `read` gave, or `size()` if it has none.
  __device__ u64 operator()(u64 stored) const {
    return by_window_ ? bin_in_window(stored) : bin_of_number(stored);
  }
  /// The same if there is a `window`.
  [[nodiscard]] __device__ u64 bin_in_window(u64 stored) const {
    const u64 place = (stored ^ flip_) - reachable_.window.low;
    return place < reachable_.window.bins ? reachable_.first_bin + place : bins_;
  }

 private:
  [[nodiscard]] __device__ __noinline__ u64 bin_of_number(u64 stored) const {
    return with_type(keys_.type, [&]<class Key>(Key) -> u64 {
      const auto key = bit_cast<Key>(static_cast<bits_t<sizeof(Key)>>(stored));
      return by_range_ ? range_.bin_of(key) : smaller(bins_to_reach(key, min_) - 1, bins_);
    });
  }

  key_reader keys_;
  u32 width_;
  wide_int min_ = 0;
  u64 bins_;
  dense_window reachable_{};
  u64 flip_ = 0;
  equal_bins range_{};
  bool by_window_ = false;
  bool by_range_ = false;
};

/// A classifier of floats by equal bins. One multiplication finds the nearest edge, and tells on
/// which side of it a value lies unless the two are very close.
template <class Real>
struct equal_bins_of : computed_bins<equal_bins_of<Real>> {
  static constexpr bool can_miss = true;
  /// Adding it rounds to a whole number, which then stands in the low bits.
  static constexpr Real rounder = sizeof(Real) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;

  explicit equal_bins_of(const equal_bins& all)
      : range(all),
        step((all.high - all.low) / static_cast<double>(all.bins)),
        low(static_cast<Real>(all.low)),
        scale(static_cast<Real>(1 / step)),
        beyond(static_cast<Real>(all.bins + 1.5)) {
    // In bins, several times what rounding can move an edge and a value's place together.
    const double largest =
        std::max(std::abs(all.low), std::abs(all.high)) + std::numeric_limits<Real>::min();
    doubt =
        static_cast<Real>(8 * std::numeric_limits<Real>::epsilon() * (largest * scale + beyond));
  }

  /// If not, only `equal_bins::bin_of` can place a value.
  [[nodiscard]] bool is_precise() const {
    return std::isnormal(scale) && std::isnormal(step) && doubt < 0.25 &&
           range.high - range.low < std::numeric_limits<Real>::max() / 4;
  }

  __device__ u32 operator()(bits_t<sizeof(Real)> stored) const {
    const auto value = bit_cast<Real>(stored);
    // NaN becomes the lower limit.
    const Real place = fmin(fmax((value - low) * scale, Real{-1.5}), beyond);
    const Real rounded = place + rounder;
    const auto edge = static_cast<u32>(bit_cast<bits_t<sizeof(Real)>>(rounded) -
                                       bit_cast<bits_t<sizeof(Real)>>(Real{rounder}));
    const Real offset = place - (rounded - rounder);
    const auto bins = static_cast<u32>(range.bins);
    bool below = offset < 0;
    if (fabs(offset) <= doubt) {
      // The arithmetic of `equal_bins::edge`, whose last edge belongs to the bin below it.
      below = edge == bins ? value <= static_cast<Real>(range.high)
                           : value < static_cast<Real>(__dadd_rn(__dmul_rn(edge, step), range.low));
      if (edge > bins) return no_bin;
    }
    const u32 bin = edge - (below ? 1 : 0);
    return bin < bins ? bin : no_bin;
  }

  equal_bins range;
  double step;
  Real low;
  Real scale;
  Real beyond;
  /// How near to an edge a place may be on its wrong side.
  Real doubt;
};

}  // namespace kvtool::detail::gpu
