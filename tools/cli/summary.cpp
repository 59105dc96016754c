#include "cli/summary.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include "cli/doubts.hpp"
#include "io/file/encoding.hpp"

namespace kvtool::cli {
namespace {

nlohmann::ordered_json decisions_about(const io::source& file) {
  const io::findings& found = file.found();
  nlohmann::ordered_json facts{{"name", detail::printable(file.name())},
                               {"format", io::format_name(found.format)}};
  if (found.packed) facts["compression"] = io::packing_name(*found.packed);
  if (!found.encoding.empty()) facts["encoding"] = found.encoding;
  if (found.separator) facts["separator"] = io::repaired({&*found.separator, 1});
  if (found.separator || found.header_line != 0) facts["header_line"] = found.header_line;
  for (std::size_t i = 0; i < file.fields().size(); ++i) {
    const io::field& each = file.fields()[i];
    nlohmann::ordered_json about{
        {"name", io::repaired(each.name)},
        {"role", i < file.key_count() ? "key" : "value"},
        {"type", each.time_type.empty() ? name_of(each.type) : each.time_type}};
    if (i < found.styles.size() && each.type != dtype::str) {
      about["decimal"] = found.styles[i].decimal_mark == '.' ? "point" : "comma";
      about["grouping"] = found.styles[i].groups;
    }
    facts["columns"].push_back(std::move(about));
  }
  return facts;
}

}  // namespace

run_summary::run_summary(stream::peers& team, std::span<const input> inputs,
                         const io::text_options& options, std::uint64_t rows_in,
                         std::uint64_t rows_out)
    : inputs_(inputs),
      rows_in_(team.sum(rows_in)),
      rows_out_(team.sum(rows_out)),
      bytes_sent_(team.all_gather(team.bytes_sent())),
      notes_(doubts_about(inputs, options, team)) {}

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
  stats["files"] = nlohmann::ordered_json::array();
  for (const input& each : inputs_) stats["files"].push_back(decisions_about(each.source()));
  if (bytes_sent_.size() > 1) stats["bytes_sent"] = bytes_sent_;
  return stats.dump() + "\n";
}

}  // namespace kvtool::cli
