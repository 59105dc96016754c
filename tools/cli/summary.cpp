#include "cli/summary.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include <set>

#include "io/file/encoding.hpp"

namespace kvtool::cli {

void add_notes(const io::source& file, stream::peers& team, std::vector<std::string>& notes) {
  const io::findings& found = file.found();
  const std::string name = detail::printable(file.name());
  for (const std::string& text : found.notes)
    notes.push_back(name + ": " + detail::printable(text));
  std::uint64_t skipped = 0;
  std::string first_skipped;
  for (const io::batch& rank :
       team.all_gather({{&found.skipped_rows, 1}, column(std::array{found.first_skipped})})) {
    if (skipped == 0) first_skipped = rank[1].string_at(0);
    skipped += *rank[0].as<std::uint64_t>();
  }
  if (skipped != 0) {
    notes.push_back(fmt::format("{}: skipped {} row{} without a number; {}", name, skipped,
                                skipped == 1 ? "" : "s", first_skipped));
  }
  std::vector<std::uint64_t> missing(file.fields().size());
  for (const io::batch& rank : team.all_gather({found.missing_cells})) {
    for (std::size_t i = 0; i < rank[0].size(); ++i) missing[i] += rank[0].as<std::uint64_t>()[i];
  }
  // A column that is read in several ways is named once.
  std::set<std::string> named;
  std::string cells;
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const std::string& label = file.fields()[i].name;
    if (missing[i] != 0 && named.insert(label).second)
      cells +=
          fmt::format("{}{} in {}", cells.empty() ? "" : ", ", missing[i], detail::quote(label));
  }
  if (!cells.empty()) notes.push_back(name + ": missing cells: " + cells);
}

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
    if (each.is_numeral) continue;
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

std::string stats_json(const run_report& report, const run_figures& figures,
                       const std::vector<std::string>& notes, std::span<const input> inputs) {
  nlohmann::ordered_json seconds;
  for (const stage_time& stage : report.stages) seconds[stage.name] = stage.seconds;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  nlohmann::ordered_json stats{{"backend", report.ran_on == backend::cuda ? "cuda" : "cpu"},
                               {"path", report.path},
                               {"rows_in", figures.rows_in},
                               {"rows_out", figures.rows_out},
                               {"notes", notes},
                               {"seconds", seconds},
                               {"peak_host_bytes", usage.ru_maxrss * 1024},
                               {"peak_device_bytes", report.peak_device_bytes}};
  stats["sampling_seed"] = report.seed ? nlohmann::ordered_json(*report.seed) : nullptr;
  stats["files"] = nlohmann::ordered_json::array();
  for (const input& each : inputs) stats["files"].push_back(decisions_about(each.source()));
  if (figures.bytes_sent.size() > 1) stats["bytes_sent"] = figures.bytes_sent;
  return stats.dump() + "\n";
}

}  // namespace kvtool::cli
