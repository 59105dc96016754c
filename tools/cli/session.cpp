#include "cli/session.hpp"

#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "core/convert.hpp"
#include "core/report.hpp"

namespace kvtool::cli {
namespace {

/// Returns the output path, which is opened only if the inputs make sense.
std::string checked_output(const arguments& given) {
  if (!given.value_files.empty() &&
      given.value_files.size() != given.inputs.size() - given.query_inputs) {
    throw usage_error("give --values once for each table, or not at all");
  }
  if (std::ranges::count(given.inputs, "-") + std::ranges::count(given.value_files, "-") > 1) {
    throw usage_error("standard input can be read only once");
  }
  return given.output;
}

io::file_format output_format(const arguments& given, const io::output_file& file) {
  if (given.format) return *given.format;
  if (const auto named = io::format_of_path(given.output)) return *named;
  if (file.is_seekable() || std::filesystem::path(given.output).has_extension())
    return io::file_format::raw;
  return file.is_terminal() ? io::file_format::table : io::file_format::csv;
}

}  // namespace

session::session(const arguments& given) : given_(given), output_(checked_output(given)) {
  const io::file_format format = output_format(given, output_);
  if (output_.is_terminal() && (format == io::file_format::npy || format == io::file_format::raw)) {
    throw usage_error("binary output would garble the terminal; give -o FILE or use a pipe");
  }
  report_.ran_on = given.where == backend::cuda ? backend::cuda : backend::cpu;
}

std::unique_ptr<io::source> session::open(std::size_t input,
                                          io::column_request::kind wanted) const {
  io::input_options options = given_.reading;
  options.path = given_.inputs.at(input);
  if (!given_.value_files.empty()) options.values_path = given_.value_files.at(input);
  options.columns.wanted = wanted;
  if (options.columns.keys.size() > 1 && wanted != io::column_request::kind::everything) {
    throw usage_error("a key is one column; give --key once");
  }
  return io::open_source(options);
}

std::unique_ptr<io::source> session::open_queries(std::size_t input) const {
  io::input_options options = given_.reading;
  options.path = given_.inputs.at(input);
  options.value_type.reset();
  options.columns = {};
  if (!given_.query_key.empty()) options.columns.keys = {given_.query_key};
  return io::open_source(options);
}

io::batch session::read_inputs(io::column_request::kind wanted) {
  const auto first = open(0, wanted);
  input_fields_ = first->fields();
  io::batch all = read_all(*first);
  for (std::size_t input = 1; input < given_.inputs.size(); ++input) {
    const io::batch more = read_all(*open(input, wanted));
    for (std::size_t i = 0; i < all.size(); ++i) {
      const dtype type = i == 0 ? detail::common_key_type(all[i].type(), more[i].type())
                                : detail::common_value_type(all[i].type(), more[i].type());
      if (type != all[i].type()) all[i] = column(detail::converted(all[i], type).view());
      all[i].append(detail::converted(more[i], type));
    }
  }
  return all;
}

io::batch session::read(io::source& input, std::size_t most_bytes) {
  const detail::stage_timer timer(&report_, "read");
  io::batch rows = input.read(most_bytes);
  rows_in_ += rows.front().size();
  return rows;
}

io::batch session::read_all(io::source& input) {
  const detail::stage_timer timer(&report_, "read");
  io::batch rows = io::read_all(input);
  rows_in_ += rows.front().size();
  return rows;
}

void session::begin_output(const io::schema& fields, std::optional<std::uint64_t> rows, bool bars) {
  writer_ = io::make_writer(output_, fields,
                            {.format = output_format(given_, output_),
                             .digits = given_.digits,
                             .bars = bars,
                             .rows = rows});
}

void session::write(const io::batch_view& columns) {
  const detail::stage_timer timer(&report_, "write");
  writer_->write(columns);
  rows_out_ += columns.front().size();
}

void session::finish() {
  {
    const detail::stage_timer timer(&report_, "write");
    writer_->finish();
    output_.commit();
  }
  if (given_.stats) print_stats();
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
                                     {"rows_out", rows_out_},
                                     {"seconds", seconds},
                                     {"peak_host_bytes", usage.ru_maxrss * 1024},
                                     {"peak_device_bytes", report_.peak_device_bytes}};
  std::fprintf(stderr, "%s\n", stats.dump().c_str());
}

}  // namespace kvtool::cli
