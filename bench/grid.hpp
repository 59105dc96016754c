// Jobs that are crossed with shapes of keys and numbers of rows, and timed by the wall clock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kvtool::bench {

/// `normal` has no keys: it stands for standard normal floats.
enum class key_shape : std::uint8_t {
  ids,
  rows,
  degrees,
  cells,
  repeats,
  words,
  random,
  strides,
  clusters,
  groups,
  normal
};

std::string_view name_of(key_shape shape);

/// The shapes that have keys.
inline std::vector<key_shape> every_shape() {
  using enum key_shape;
  return {ids, rows, degrees, cells, repeats, words, random, strides, clusters, groups};
}

struct case_result {
  double kvtool_us = 0;
  double baseline_us = 0;
  /// The time of each peer that has a name, whether or not it may be the baseline.
  std::map<std::string, double> peer_us;
  /// Empty if every timed result was the baseline's.
  std::string failure;
};

class grid_case;

struct grid_job {
  std::string name;
  std::string title;
  std::vector<key_shape> shapes;
  /// By rows: the least geometric mean, over the shapes, of the baseline's time over kvtool's.
  std::map<std::size_t, double> targets;
  std::function<case_result(const grid_case&)> run;
  /// The least ratio of any one shape.
  double least_ratio = 1;
};

struct grid_settings {
  /// Regular expressions.
  std::string jobs = ".";
  std::string shapes = ".";
  /// Empty: for each job, those at which it has a target.
  std::vector<std::size_t> sizes;
  /// Zero: fewer as the rows grow.
  int repeats = 0;
  bool profile = false;
  /// Whether to time kvtool alone, as when two builds of it are compared. Ratios are then 1.
  bool alone = false;
  /// Whether the jobs do without the keys' histogram, which saves memory.
  bool lean = false;
};

/// One job at one size.
struct grid_line {
  /// Of the cases that did not fail, or 0.
  [[nodiscard]] double mean_ratio() const;
  /// Zero at a size that has none.
  [[nodiscard]] double target() const;
  [[nodiscard]] bool verified() const;
  [[nodiscard]] bool meets_target() const;

  const grid_job* job;
  std::size_t rows;
  std::map<key_shape, case_result> cases;
};

/// Prints the lines of each size as soon as they are known. A case that fails stops no other.
std::vector<grid_line> run_grid(const std::vector<grid_job>& jobs, const grid_settings& settings);

/// Makes the data of one shape and size, for `work` to run jobs on.
void with_case(key_shape shape, std::size_t rows, const grid_settings& settings,
               const std::function<void(const grid_case&)>& work);

/// Prints how far each job's time per row varies over the sizes.
void print_spread(const std::vector<grid_line>& lines);

std::vector<grid_job> headline_jobs();
std::vector<grid_job> everyday_jobs();
std::vector<grid_job> grouping_jobs();
std::vector<grid_job> join_jobs();
/// The baseline is the call that waits.
std::vector<grid_job> enqueued_jobs();
/// kvtool's time is its 99th percentile, and the baseline its median.
std::vector<grid_job> tail_jobs();
std::vector<grid_job> scaling_jobs();

}  // namespace kvtool::bench
