// What the benchmark measures, as its main program sees it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kvtool::bench {

struct settings {
  std::size_t rows = std::size_t{1} << 28;
  int repeats = 7;
  /// Call kvtool once and nothing else, for a profiler.
  bool profile = false;
};

struct measurement {
  double kvtool_ms = 0;
  double baseline_ms = 0;
  /// Further peers, by name.
  std::map<std::string, double> peer_ms;
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
  std::size_t scratch_bytes = 0;
  bool verified = false;
};

struct workload {
  std::string name;
  /// The least ratio of baseline time to kvtool's that is acceptable.
  double target;
  std::function<measurement(const settings&)> run;
};

struct catalogue {
  std::vector<workload> headline;
  /// Other sizes and shapes, where kvtool must not fall behind.
  std::vector<workload> sweep;
};

inline constexpr double sweep_target = 0.9;

void add_histograms(catalogue& all);
void add_dense_histograms(catalogue& all);
void add_expansions(catalogue& all);
void add_differences(catalogue& all);
void add_reductions(catalogue& all);
void add_lookups(catalogue& all);
void add_texts(catalogue& all);

/// Bytes read plus bytes written per millisecond, in a large copy on the device.
double copy_bytes_per_ms();
/// Frees the memory that the pooled allocator has cached.
void trim_pool();
/// Caps the shared memory of a block. It must come before the first call of kvtool.
void cap_shared_memory(int bytes);

}  // namespace kvtool::bench
