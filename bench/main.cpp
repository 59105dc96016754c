// kvtool-bench: times kvtool beside the best Thrust or CUB recipe, and checks every result.
#include <kvtool/host.hpp>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <fstream>
#include <regex>

#include "workload.hpp"

namespace kvtool::bench {
namespace {

/// On small inputs the sweep allows this much behind the baseline, whatever the ratio.
constexpr double small_input_slack_ms = 0.020;

struct arguments {
  settings options;
  std::string filter = ".";
  std::string json_path;
  bool sweep = false;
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
      const measurement result = item.run(given_.options);
      trim_pool();
      if (!given_.options.profile) rows.push_back(report(item, result));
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
    std::printf("%-34s %9.3f %9.3f %7.2f %6.1f %7.2f %4zu MiB", item.name.c_str(), result.kvtool_ms,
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

int run(const arguments& given) {
  const auto gpu = find_gpu();
  if (!gpu) throw device_error("no usable GPU");
  catalogue all;
  add_histograms(all);
  add_dense_histograms(all);
  add_expansions(all);
  add_differences(all);
  add_reductions(all);
  add_lookups(all);
  add_texts(all);

  session measured(given);
  nlohmann::json output{{"device", gpu->name},
                        {"rows", given.options.rows},
                        {"copy_bytes_per_second", measured.bytes_per_ms() * 1000},
                        {"results", measured.run(all.headline)}};
  if (given.sweep) output["sweep"] = measured.run(all.sweep);
  std::printf("%s, copy at %.2f TB/s\n", gpu->name.c_str(), measured.bytes_per_ms() * 1e-9);
  if (!given.json_path.empty() && !(std::ofstream(given.json_path) << output.dump(1) << '\n'
                                                                   << std::flush)) {
    throw io_error("cannot write " + given.json_path);
  }
  return measured.all_verified() ? 0 : 1;
}

}  // namespace
}  // namespace kvtool::bench

int main(int argc, char** argv) try {
  kvtool::bench::arguments given;
  CLI::App app("Times kvtool beside Thrust and CUB. Exits with 1 if any result differs.");
  app.add_option("--json", given.json_path, "Write the results to this file");
  app.add_option("--filter", given.filter, "Run the workloads whose names match this expression");
  app.add_option("--rows", given.options.rows, "Rows per workload")
      ->check(CLI::Range(1024, 1 << 30));
  app.add_option("--repeats", given.options.repeats, "Timed runs per side")
      ->check(CLI::Range(1, 1000));
  app.add_flag("--sweep", given.sweep, "Also sweep sizes and shapes, looking for cliffs");
  app.add_flag("--profile", given.options.profile,
               "Only call kvtool once, inside a profiler range");
  CLI11_PARSE(app, argc, argv);
  return kvtool::bench::run(given);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "kvtool-bench: %s\n", failure.what());
  return 1;
}
