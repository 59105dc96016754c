// Timing by events, for the workloads of 2^28 rows.
#pragma once

#include "data/shapes.hpp"
#include "policy.cuh"
#include "workload.hpp"

namespace kvtool::bench {

struct close_to {
  __host__ __device__ bool operator()(double a, double b) const { return fabs(a - b) <= tolerance; }

  double tolerance;
};

template <class Key>
struct key_from {
  __device__ Key operator()(u64 row) const { return recipe.key_at<Key>(row); }

  data::recipe recipe;
};

struct value_from {
  __device__ double operator()(u64 row) const { return recipe.value_at<double>(row, 1000); }

  data::recipe recipe;
};

/// The median of `repeats` timed runs after one to warm up. `before` and `after` are not timed.
double median_ms(int repeats, const std::function<void()>& work,
                 const std::function<void()>& before = {}, const std::function<void()>& after = {});

struct contest {
  std::function<void()> baseline;
  std::function<void()> kvtool;
  /// Overwrites kvtool's outputs.
  std::function<void()> poison;
  /// Whether kvtool's latest result is the baseline's.
  std::function<bool()> agree;
};

measurement measure(const settings& options, const contest& sides);

/// A contest whose result is a table. `baseline` fills `expected` and returns its rows.
/// `ours(keys, values)` returns the ends of what it wrote.
template <class Key, class Value, class Baseline, class Ours, class Same = exactly>
measurement measure_table(const settings& options, keyed_rows<Key, Value>& expected,
                          Baseline baseline, Ours ours, Same same = {}) {
  keyed_rows<Key, Value> found(expected.keys.size());
  const auto run_ours = [&] {
    found.rows = ours(found.keys.begin(), found.values.begin()).first - found.keys.begin();
  };
  const auto poison = [&] { found.poison(); };
  const auto agree = [&] { return found.equals(expected, same); };
  measurement result =
      measure(options, {[&] { expected.rows = baseline(); }, run_ours, poison, agree});
  result.output_bytes = found.rows * (sizeof(Key) + sizeof(Value));
  return result;
}

}  // namespace kvtool::bench
