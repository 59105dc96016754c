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

  [[nodiscard]] __device__ u64 read(u64 row) const { return load_bits(keys_.bytes, width_, row); }

  /// The bin of what `read` gave, or `size()` if it has none.
  __device__ u64 operator()(u64 stored) const {
    if (!by_window_) return bin_of_number(stored);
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

/// A classifier of floats by equal bins. One multiplication places all that are not near an edge.
template <class Real>
struct equal_bins_of : computed_bins<equal_bins_of<Real>> {
  static constexpr bool can_miss = true;

  explicit equal_bins_of(const equal_bins& all)
      : range(all),
        low(static_cast<Real>(all.low)),
        bins(static_cast<Real>(all.bins)),
        scale(static_cast<Real>(static_cast<double>(all.bins) / (all.high - all.low))) {
    // In bins, several times what rounding can move an edge and a value's place together.
    const double largest =
        std::max(std::abs(all.low), std::abs(all.high)) + std::numeric_limits<Real>::min();
    const double error = 8 * std::numeric_limits<Real>::epsilon() * (largest * scale + bins);
    clearance = std::isnormal(scale) && error < 1 ? static_cast<Real>(0.5 - error) : 0;
  }

  __device__ u32 operator()(bits_t<sizeof(Real)> stored) const {
    const Real place = (bit_cast<Real>(stored) - low) * scale;
    const Real whole = floor(place);
    if (place > 0 && place < bins && fabs(place - whole - Real{0.5}) < clearance)
      return static_cast<u32>(whole);
    if (clearance != 0 && (place < -1 || place > bins + 1)) return no_bin;
    return near_an_edge(range, bit_cast<Real>(stored));
  }

  __device__ __noinline__ static u32 near_an_edge(equal_bins range, Real value) {
    const u64 bin = range.bin_of(value);
    return bin < range.bins ? static_cast<u32>(bin) : no_bin;
  }

  equal_bins range;
  Real low;
  Real bins;
  Real scale;
  /// How far from the middle of a bin a place is sure to be in it.
  Real clearance = 0;
};

}  // namespace kvtool::detail::gpu
