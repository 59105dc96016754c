// kvtool-bench: times kvtool beside the best recipe of Thrust, CUB or a hash table, and checks
// every result.
#include <kvtool/host.hpp>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <regex>

#include "grid.hpp"
#include "workload.hpp"

namespace kvtool::bench {
namespace {

/// On small inputs the sweep allows this much behind the baseline, whatever the ratio.
constexpr double small_input_slack_ms = 0.020;

struct arguments {
  settings options;
  std::string filter = ".";
  std::string json_path;
  grid_settings grid;
  bool large = false;
  bool sweep = false;
  bool headline = false;
  bool everyday = false;
  bool groupings = false;
  bool joins = false;
  bool enqueued = false;
  bool tails = false;
  bool scaling = false;
  int shared_kib = 0;
};

class session {
 public:
  explicit session(const arguments& given) : given_(given), filter_(given.filter) {
    std::printf("%-34s %9s %9s %7s %6s %7s %8s\n", "workload", "kvtool ms", "baseline", "ratio",
                "target", "x floor", "scratch");
  }

  nlohmann::json run(const std::vector<workload>& workloads) {
    auto rows = nlohmann::json::array();
    for (const workload& item : workloads) {
      if (!std::regex_search(item.name, filter_)) continue;
      try {
        const measurement result = item.run(given_.options);
        if (!given_.options.profile) rows.push_back(report(item, result));
      } catch (const std::exception& failure) {
        std::printf("%-34s FAILED: %s\n", item.name.c_str(), failure.what());
        all_verified_ = false;
      }
      trim_pool();
    }
    return rows;
  }

  [[nodiscard]] double bytes_per_ms() const { return bytes_per_ms_; }
  [[nodiscard]] bool all_verified() const { return all_verified_; }

 private:
  nlohmann::json report(const workload& item, const measurement& result) {
    const double ratio = result.baseline_ms / result.kvtool_ms;
    const double floor_ms =
        static_cast<double>(result.input_bytes + result.output_bytes) / bytes_per_ms_;
    const bool met =
        ratio >= item.target || (item.target == sweep_target &&
                                 result.kvtool_ms <= result.baseline_ms + small_input_slack_ms);
    all_verified_ = all_verified_ && result.verified;
    std::printf("%-34s %9.3f %9.3f %7.2f %6.2f %7.2f %4zu MiB", item.name.c_str(), result.kvtool_ms,
                result.baseline_ms, ratio, item.target, result.kvtool_ms / floor_ms,
                result.scratch_bytes >> 20);
    for (const auto& [peer, ms] : result.peer_ms) std::printf("  %s %.3f", peer.c_str(), ms);
    std::printf("%s%s\n", met ? "" : "  BELOW TARGET", result.verified ? "" : "  WRONG");
    std::fflush(stdout);
    return {{"workload", item.name},
            {"kvtool_ms", result.kvtool_ms},
            {"baseline_ms", result.baseline_ms},
            {"floor_ms", floor_ms},
            {"verified", result.verified},
            {"target", item.target},
            {"meets_target", met},
            {"input_bytes", result.input_bytes},
            {"scratch_bytes", result.scratch_bytes},
            {"peer_ms", result.peer_ms}};
  }

  arguments given_;
  std::regex filter_;
  double bytes_per_ms_ = copy_bytes_per_ms();
  bool all_verified_ = true;
};

/// Returns whether every result was right.
bool run_large(const arguments& given, nlohmann::json& output) {
  catalogue all;
  add_histograms(all);
  add_dense_histograms(all);
  add_expansions(all);
  add_differences(all);
  add_reductions(all);
  add_lookups(all);
  add_texts(all);

  session measured(given);
  output["rows"] = given.options.rows;
  output["copy_bytes_per_second"] = measured.bytes_per_ms() * 1000;
  output["results"] = measured.run(all.headline);
  if (given.sweep) output["sweep"] = measured.run(all.sweep);
  std::printf("Copies run at %.2f TB/s\n", measured.bytes_per_ms() * 1e-9);
  return measured.all_verified();
}

bool run_jobs(const std::vector<grid_job>& jobs, const grid_settings& settings,
              nlohmann::json& output) {
  const std::vector<grid_line> lines = run_grid(jobs, settings);
  if (settings.lean) print_spread(lines);
  output = nlohmann::json::array();
  for (const grid_line& line : lines) {
    auto cases = nlohmann::json::array();
    for (const auto& [shape, result] : line.cases) {
      cases.push_back({{"shape", name_of(shape)},
                       {"kvtool_us", result.kvtool_us},
                       {"baseline_us", result.baseline_us},
                       {"peer_us", result.peer_us},
                       {"verified", result.failure.empty()},
                       {"failure", result.failure}});
    }
    output.push_back({{"job", line.job->name},
                      {"title", line.job->title},
                      {"rows", line.rows},
                      {"ratio", line.mean_ratio()},
                      {"target", line.target()},
                      {"least_target", line.job->least_ratio},
                      {"meets_target", line.meets_target()},
                      {"cases", cases}});
  }
  return std::ranges::all_of(lines, &grid_line::verified);
}

int run(const arguments& given) {
  if (given.shared_kib != 0) cap_shared_memory(given.shared_kib * 1024);
  const auto gpu = find_gpu();
  if (!gpu) throw device_error("no usable GPU");
  std::printf("%s\n", gpu->name.c_str());
  nlohmann::json output{{"device", gpu->name}};
  bool verified = true;
  const auto run_if = [&](bool wanted, const char* name, const std::vector<grid_job>& jobs,
                          bool lean = false) {
    if (!wanted) return;
    std::printf("\n--%s\n", name);
    grid_settings settings = given.grid;
    settings.lean = lean;
    verified &= run_jobs(jobs, settings, output[name]);
  };
  run_if(given.headline, "headline", headline_jobs());
  run_if(given.everyday, "everyday", everyday_jobs());
  run_if(given.groupings, "groupings", grouping_jobs());
  run_if(given.joins, "joins", join_jobs());
  run_if(given.enqueued, "never-wait", enqueued_jobs());
  run_if(given.tails, "tails", tail_jobs());
  run_if(given.scaling, "scaling", scaling_jobs(), true);
  const bool ran_jobs = output.size() > 1;
  if (given.large || given.sweep || !ran_jobs) verified &= run_large(given, output);
  if (!given.json_path.empty() && !(std::ofstream(given.json_path) << output.dump(1) << '\n'
                                                                   << std::flush)) {
    throw io_error("cannot write " + given.json_path);
  }
  return verified ? 0 : 1;
}

}  // namespace
}  // namespace kvtool::bench

int main(int argc, char** argv) try {
  kvtool::bench::arguments given;
  CLI::App app(
      "Times kvtool beside Thrust, CUB and hash tables. Exits with 1 if any result differs.");
  app.add_option("--json", given.json_path, "Write the results to this file");
  app.add_flag("--headline", given.headline, "Run counts, inverse, sums, difference and look-up");
  app.add_flag("--everyday", given.everyday, "Run the other everyday calls");
  app.add_flag("--never-wait", given.enqueued, "Run calls that never wait beside those that do");
  app.add_flag("--tails", given.tails, "Set the 99th percentile of 2,000 calls against the median");
  app.add_flag("--scaling", given.scaling, "Run inverse and sum on 2^24 to 2^30 random keys");
  app.add_flag("--groupings", given.groupings,
               "Run graphs, groupings, rows of values and wide keys");
  app.add_flag("--joins", given.joins, "Run inner joins");
  app.add_flag("--large", given.large, "Run the workloads of 2^28 rows, which is the default");
  app.add_flag("--sweep", given.sweep, "Run those, and sweep sizes and shapes, looking for cliffs");
  app.add_option("--filter", given.filter, "Run the workloads or jobs that match this expression");
  app.add_option("--shape", given.grid.shapes, "Run the jobs on the shapes that match this one");
  app.add_option("--rows", given.grid.sizes, "Rows per workload; for jobs, a list with commas")
      ->delimiter(',')
      ->check(CLI::Range(1024, 1 << 30));
  app.add_option("--repeats", given.grid.repeats, "Timed runs per side")
      ->check(CLI::Range(1, 100000));
  app.add_option("--shared-kib", given.shared_kib,
                 "Cap a block's shared memory, as a smaller GPU does")
      ->check(CLI::Range(64, 1024));
  app.add_flag("--alone", given.grid.alone, "Time only kvtool in the jobs, and still check it");
  app.add_flag("--profile", given.options.profile,
               "Only call kvtool once, inside a profiler range");
  CLI11_PARSE(app, argc, argv);
  given.grid.jobs = given.filter;
  given.grid.profile = given.options.profile;
  if (!given.grid.sizes.empty()) given.options.rows = given.grid.sizes.back();
  if (given.grid.repeats != 0) given.options.repeats = given.grid.repeats;
  return kvtool::bench::run(given);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "kvtool-bench: %s\n", failure.what());
  return 1;
}
