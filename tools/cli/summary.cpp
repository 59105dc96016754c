#include "cli/summary.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <nlohmann/json.hpp>

namespace kvtool::cli {

run_summary::run_summary(stream::peers& team, std::span<const input> inputs, std::uint64_t rows_in,
                         std::uint64_t rows_out)
    : rows_in_(team.sum(rows_in)),
      rows_out_(team.sum(rows_out)),
      bytes_sent_(team.all_gather(team.bytes_sent())) {
  for (const input& each : inputs) {
    const std::string name = detail::printable(each.source().name());
    const io::omissions left_out = each.source().left_out();
    if (left_out.line_below_title != 0)
      notes_.push_back(
          fmt::format("{}: took line {} as the header, and what is above it as a title", name,
                      left_out.line_below_title));
    if (const std::uint64_t skipped = team.sum(left_out.rows_without_number); skipped != 0)
      notes_.push_back(fmt::format("{}: skipped {} row{} without a number", name, skipped,
                                   skipped == 1 ? "" : "s"));
  }
}

std::string run_summary::notes() const {
  std::string lines;
  for (const std::string& note : notes_) lines += "kvtool: " + note + "\n";
  return lines;
}

std::string run_summary::json(const run_report& report, double total_seconds) const {
  nlohmann::ordered_json seconds;
  for (const stage_time& stage : report.stages) seconds[stage.name] = stage.seconds;
  seconds["total"] = total_seconds;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  nlohmann::ordered_json stats{{"backend", report.ran_on == backend::cuda ? "cuda" : "cpu"},
                               {"path", report.path},
                               {"rows_in", rows_in_},
                               {"rows_out", rows_out_},
                               {"notes", notes_},
                               {"seconds", seconds},
                               {"peak_host_bytes", usage.ru_maxrss * 1024},
                               {"peak_device_bytes", report.peak_device_bytes}};
  if (bytes_sent_.size() > 1) stats["bytes_sent"] = bytes_sent_;
  return stats.dump() + "\n";
}

}  // namespace kvtool::cli
