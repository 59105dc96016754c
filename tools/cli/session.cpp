#include "cli/session.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

#include "core/report.hpp"

namespace kvtool::cli {
namespace {

/// The output is opened only if the inputs make sense.
const arguments& checked(const arguments& given) {
  if (!given.value_files.empty() &&
      given.value_files.size() != given.inputs.size() - given.query_inputs) {
    throw usage_error("give --values once for each table, or not at all");
  }
  if (std::ranges::count(given.inputs, "-") + std::ranges::count(given.value_files, "-") > 1) {
    throw usage_error("standard input can be read only once");
  }
  if (given.reading.value_type == dtype::str)
    throw usage_error("values are numbers, so --value-type cannot be str");
  if (given.reading.text.skip_missing && !given.value_files.empty())
    throw usage_error("--skip-missing needs keys and values in one file");
  if (!given.plot.empty() && given.plot == given.output)
    throw usage_error("--plot and -o name the same file");
  return given;
}

}  // namespace

session::session(const arguments& given) : given_(given), output_(checked(given)) {
  report_.ran_on = given.where == backend::cuda ? backend::cuda : backend::cpu;
}

io::input_options session::options_of(std::size_t index, wanted columns) const {
  io::input_options options = given_.reading;
  options.path = given_.inputs.at(index);
  options.columns.wanted = columns;
  const token_options& tokens = options.text.tokens;
  if (!options.key_type &&
      (tokens.kind == token_kind::words || tokens.fold_case || tokens.strip_punctuation))
    options.key_type = dtype::str;
  if (index + given_.query_inputs < given_.inputs.size()) {
    if (!given_.value_files.empty()) options.values_path = given_.value_files.at(index);
    return options;
  }
  options.value_type.reset();
  const std::vector<std::string>& table_keys = given_.reading.columns.keys;
  options.columns = {
      .keys = given_.query_keys.empty() && table_keys.size() > 1 ? table_keys : given_.query_keys,
      .value = {},
      .usual_key = table_keys.empty() ? "" : table_keys.front()};
  return options;
}

std::span<input> session::open_inputs(wanted columns) {
  const detail::stage_timer timer(&report_, "read");
  for (std::size_t index = 0; index < given_.inputs.size(); ++index) {
    const io::input_options options = options_of(index, columns);
    inputs_.emplace_back(options, io::open_source(options));
    if (columns == wanted::keys_and_value && given_.inputs.size() > 1 && !options.text.encoding)
      inputs_.back().watch_encoding();
  }
  if (columns != wanted::everything) keys_ = unify_keys(inputs_);
  return inputs_;
}

void session::require_numeric_keys(dtype type) {
  if (keys_.is_compound()) throw usage_error("bins need a key of one column");
  if (keys_.type() != dtype::str) return;
  for (input& each : inputs_) {
    if (!each.source().fields().front().inferred)
      throw format_error(each.source().name() + ": its keys are strings, and bins need numbers");
    each.convert_to(0, type);
  }
  keys_ = key_columns({{"key", type}});
}

io::batch session::read_columns(input& from, std::size_t most_bytes) {
  const detail::stage_timer timer(&report_, "read");
  io::batch rows = from.source().read(most_bytes);
  rows_in_ += rows.front().size();
  return rows;
}

column_table session::read_all(std::span<input> from) {
  const detail::stage_timer timer(&report_, "read");
  constexpr std::size_t all_bytes = std::size_t{1} << 60;
  column_table all = from.front().read(all_bytes);
  for (input& each : from) {
    for (column_table more; !(more = each.read(all_bytes)).keys.empty();) {
      all.keys.append(more.keys);
      all.values.append(more.values);
    }
  }
  rows_in_ += all.keys.size();
  check_encodings();
  return all;
}

column session::read_text(input& from) {
  const detail::stage_timer timer(&report_, "read");
  return from.source().read_text(std::size_t{1} << 60);
}

void session::check_encodings() const {
  for (const input& one : inputs_) {
    for (const input& other : inputs_) one.require_same_encoding(other);
  }
}

void session::begin_output(const key_columns& keys, const io::schema& others,
                           std::optional<std::uint64_t> rows, bool bars) {
  output_.begin(keys, others, rows, bars);
}

void session::write(const io::batch_view& columns) {
  const detail::stage_timer timer(&report_, "write");
  output_.write(columns);
}

void session::finish() {
  {
    const detail::stage_timer timer(&report_, "write");
    output_.finish();
  }
  if (given_.stats) return print_stats();
  for (const std::string& note : notes()) std::fprintf(stderr, "kvtool: %s\n", note.c_str());
}

std::vector<std::string> session::notes() const {
  std::vector<std::string> all;
  for (const input& each : inputs_) {
    const std::string name = detail::printable(each.source().name());
    const auto [line_below_title, skipped] = each.source().left_out();
    if (line_below_title != 0)
      all.push_back(fmt::format("{}: took line {} as the header, and what is above it as a title",
                                name, line_below_title));
    if (skipped != 0)
      all.push_back(fmt::format("{}: skipped {} row{} without a number", name, skipped,
                                skipped == 1 ? "" : "s"));
  }
  return all;
}

std::string session::input_names() const {
  std::string names;
  for (const std::string& path : given_.inputs)
    names += (names.empty() ? "" : ", ") + (path == "-" ? "standard input" : path);
  return names;
}

void session::print_stats() const {
  nlohmann::ordered_json seconds;
  for (const stage_time& stage : report_.stages) seconds[stage.name] = stage.seconds;
  seconds["total"] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const nlohmann::ordered_json stats{{"backend", report_.ran_on == backend::cuda ? "cuda" : "cpu"},
                                     {"path", report_.path},
                                     {"rows_in", rows_in_},
                                     {"rows_out", output_.rows()},
                                     {"notes", notes()},
                                     {"seconds", seconds},
                                     {"peak_host_bytes", usage.ru_maxrss * 1024},
                                     {"peak_device_bytes", report_.peak_device_bytes}};
  std::fprintf(stderr, "%s\n", stats.dump().c_str());
}

}  // namespace kvtool::cli
