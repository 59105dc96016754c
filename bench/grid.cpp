#include "grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <regex>
#include <set>

#include "workload.hpp"

namespace kvtool::bench {
namespace {

constexpr std::array<std::string_view, 11> shape_names{"ids",      "rows",   "degrees", "cells",
                                                       "repeats",  "words",  "random",  "strides",
                                                       "clusters", "groups", "normal"};

double ratio_of(const case_result& result) { return result.baseline_us / result.kvtool_us; }

void print_heading() {
  std::printf("%-15s %10s %5s %5s ", "job", "rows", "mean", "must");
  for (const key_shape shape : every_shape()) std::printf(" %13s", name_of(shape).data());
  std::printf("\nEach case shows kvtool's microseconds and the ratio. ! marks a missed target.\n");
}

void print_line(const grid_line& line) {
  std::printf("%-15s %10zu %5.2f %5.2f%c", line.job->name.c_str(), line.rows, line.mean_ratio(),
              line.target(), line.meets_target() ? ' ' : '!');
  std::size_t column = 0;
  for (const auto& [shape, result] : line.cases) {
    const auto place = shape == key_shape::normal ? 0 : static_cast<std::size_t>(shape);
    for (; column < place; ++column) std::printf(" %13s", "");
    ++column;
    if (result.kvtool_us == 0) {
      std::printf(" %13s", "FAILED");
    } else {
      std::printf(" %6.0f %5.2f%c", result.kvtool_us, ratio_of(result),
                  ratio_of(result) < line.job->least_ratio ? '!' : ' ');
    }
  }
  std::printf("\n");
  for (const auto& [shape, result] : line.cases) {
    if (!result.failure.empty())
      std::printf("  FAILED on %s: %s\n", name_of(shape).data(), result.failure.c_str());
  }
}

void print_summary(const std::vector<grid_line>& lines) {
  double logs = 0;
  int cases = 0;
  int slow = 0;
  int failed = 0;
  for (const grid_line& line : lines) {
    for (const auto& [shape, result] : line.cases) {
      if (!result.failure.empty()) {
        ++failed;
        continue;
      }
      logs += std::log(ratio_of(result));
      ++cases;
      slow += ratio_of(result) < line.job->least_ratio ? 1 : 0;
    }
  }
  std::printf("Geometric mean %.2f over %d cases, %d too slow, %d failed. ",
              cases == 0 ? 0 : std::exp(logs / cases), cases, slow, failed);
  std::printf("%td of %zu lines meet their targets.\n",
              std::ranges::count_if(lines, &grid_line::meets_target), lines.size());
}

/// Runs one shape for the lines of one size, which all read the same data.
void run_shape(key_shape shape, std::vector<grid_line>& lines, const grid_settings& settings) {
  std::vector<grid_line*> wanted;
  for (grid_line& line : lines) {
    if (std::ranges::count(line.job->shapes, shape) != 0) wanted.push_back(&line);
  }
  if (wanted.empty()) return;
  try {
    with_case(shape, wanted.front()->rows, settings, [&](const grid_case& data) {
      for (grid_line* line : wanted) {
        try {
          line->cases[shape] = line->job->run(data);
        } catch (const std::exception& failure) {
          line->cases[shape].failure = failure.what();
        }
      }
    });
  } catch (const std::exception& failure) {
    for (grid_line* line : wanted) line->cases[shape].failure = failure.what();
  }
}

}  // namespace

std::string_view name_of(key_shape shape) {
  return shape_names.at(static_cast<std::size_t>(shape));
}

double grid_line::mean_ratio() const {
  double logs = 0;
  int counted = 0;
  for (const auto& [shape, result] : cases) {
    if (!result.failure.empty()) continue;
    logs += std::log(ratio_of(result));
    ++counted;
  }
  return counted == 0 ? 0 : std::exp(logs / counted);
}

double grid_line::target() const { return job->targets.contains(rows) ? job->targets.at(rows) : 0; }

bool grid_line::verified() const {
  return std::ranges::all_of(cases, [](const auto& item) { return item.second.failure.empty(); });
}

bool grid_line::meets_target() const {
  return verified() && mean_ratio() >= target() &&
         std::ranges::all_of(
             cases, [&](const auto& item) { return ratio_of(item.second) >= job->least_ratio; });
}

void print_spread(const std::vector<grid_line>& lines) {
  constexpr double most_spread = 1.6;
  std::map<std::string, std::vector<double>> picoseconds;
  for (const grid_line& line : lines) {
    for (const auto& [shape, result] : line.cases)
      picoseconds[line.job->name].push_back(1e6 * result.kvtool_us /
                                            static_cast<double>(line.rows));
  }
  for (const auto& [job, times] : picoseconds) {
    const auto [least, most] = std::ranges::minmax(times);
    std::printf("%s takes %.1f to %.1f ps a row: %.2f times, and at most %.1f is the target%s\n",
                job.c_str(), least, most, most / least, most_spread,
                most <= most_spread * least ? "" : " !");
  }
}

std::vector<grid_line> run_grid(const std::vector<grid_job>& jobs, const grid_settings& settings) {
  const std::regex job_filter(settings.jobs);
  const std::regex shape_filter(settings.shapes);
  std::set<std::size_t> sizes(settings.sizes.begin(), settings.sizes.end());
  if (sizes.empty()) {
    for (const grid_job& job : jobs) {
      for (const auto& [rows, target] : job.targets) sizes.insert(rows);
    }
  }
  print_heading();
  std::vector<grid_line> all;
  for (const std::size_t rows : sizes) {
    std::vector<grid_line> lines;
    for (const grid_job& job : jobs) {
      if (std::regex_search(job.name, job_filter) &&
          (!settings.sizes.empty() || job.targets.contains(rows)))
        lines.push_back({&job, rows, {}});
    }
    for (std::size_t shape = 0; shape < shape_names.size(); ++shape) {
      if (std::regex_search(std::string(shape_names[shape]), shape_filter))
        run_shape(static_cast<key_shape>(shape), lines, settings);
    }
    for (const grid_line& line : lines) {
      if (line.cases.empty() || (settings.profile && line.verified())) continue;
      print_line(line);
      all.push_back(line);
    }
    std::fflush(stdout);
  }
  trim_pool();
  print_summary(all);
  return all;
}

}  // namespace kvtool::bench
