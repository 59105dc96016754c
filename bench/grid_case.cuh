// The data of one shape and size, and the timing of one job on it.
#pragma once

#include <vector>

#include "device.cuh"
#include "grid.hpp"

namespace kvtool::bench {

/// Fills `keys` with one draw of a shape.
void draw_keys(key_shape shape, u64 seed, const array<i64>& keys);

/// Uniform multiples of 2^-24 below 1, so that an f64 sum of up to 2^29 of them is exact.
void draw_values(u64 seed, const array<float>& values);

/// Standard normal, as odd multiples of 2^-21. None lies on the edge of a bin, and CUB's float
/// arithmetic finds their bins exactly.
void draw_normal(const array<float>& values);

struct match {
  /// The fastest of these counts.
  std::vector<std::function<void()>> baselines;
  std::function<void()> kvtool;
  /// Overwrites kvtool's outputs.
  std::function<void()> poison;
  /// Whether kvtool's latest result is the baseline's.
  std::function<bool()> agree;
};

class grid_case {
 public:
  grid_case(key_shape form, std::size_t size, const grid_settings& settings);

  /// Each time is a median, from the call until the stream is idle.
  [[nodiscard]] case_result time(const match& sides) const;

  key_shape shape;
  std::size_t rows;
  array<i64> keys;
  array<float> values;
  /// The keys' histogram.
  keyed_rows<i64, i64> counted;

 private:
  int repeats_;
  bool profile_;
};

}  // namespace kvtool::bench
