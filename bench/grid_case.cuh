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

/// The rows of `from` in a fixed random order.
void shuffle_rows(const keyed_rows<i64, i64>& from, keyed_rows<i64, i64>& to);

/// A recipe whose own time is reported, and whose result is checked.
struct named_peer {
  std::string name;
  std::function<void()> run;
  std::function<bool()> agree;
  /// False if it does less than kvtool, and so cannot be the baseline.
  bool competes = true;
};

struct match {
  /// The fastest of these and of the peers counts.
  std::vector<std::function<void()>> baselines = {};
  std::function<void()> kvtool;
  /// Overwrites kvtool's outputs.
  std::function<void()> poison;
  /// Whether kvtool's latest result is the baseline's.
  std::function<bool()> agree;
  std::vector<named_peer> peers = {};
};

class grid_case {
 public:
  grid_case(key_shape form, std::size_t size, const grid_settings& settings);

  /// Each time is a median, from the call until the stream is idle.
  [[nodiscard]] case_result time(const match& sides) const;
  /// The 99th percentile of kvtool's times, with their median as the baseline.
  [[nodiscard]] case_result time_tail(const match& sides) const;

  key_shape shape;
  std::size_t rows;
  array<i64> keys;
  array<float> values;
  /// The keys' histogram.
  keyed_rows<i64, i64> counted;

 private:
  const grid_settings& settings_;
};

}  // namespace kvtool::bench
