#include "cli/result_output.hpp"

#include <algorithm>
#include <filesystem>

namespace kvtool::cli {
namespace {

using io::file_format;

file_format output_format(const arguments& given, const io::output_file& file) {
  if (given.format) return *given.format;
  if (const auto named = io::format_of_path(given.output)) return *named;
  if (file.is_seekable() || std::filesystem::path(given.output).has_extension())
    return file_format::raw;
  return file.is_terminal() ? file_format::table : file_format::csv;
}

/// A key column may itself be called "count" or "value".
void make_names_unique(io::schema& fields) {
  for (auto each = fields.begin(); each != fields.end(); ++each) {
    while (each->name.empty() ||
           std::ranges::find(fields.begin(), each, each->name, &io::field::name) != each)
      each->name += '_';
  }
}

}  // namespace

result_output::result_output(const arguments& given)
    : given_(given), file_(given.output), format_(output_format(given, file_)) {
  const bool binary = format_ == file_format::npy || format_ == file_format::raw;
  if (binary && file_.is_terminal())
    throw usage_error("binary output would garble the terminal; give -o FILE or use a pipe");
  if (given.spreadsheet && (binary || format_ == file_format::json))
    throw usage_error("--spreadsheet is for CSV and TSV output");
  if (!given.plot.empty()) plot_file_.emplace(given.plot);
}

void result_output::begin(const key_columns& keys, io::schema others,
                          std::optional<std::uint64_t> rows, bool bars) {
  keys_ = keys;
  io::schema fields = std::move(others);
  fields.insert(fields.begin(), keys.fields().begin(), keys.fields().end());
  make_names_unique(fields);
  writer_ = io::make_writer(file_, fields,
                            {.format = format_,
                             .digits = given_.digits,
                             .bars = bars,
                             .spreadsheet = given_.spreadsheet,
                             .rows = rows,
                             .temp_directory = given_.reading.temp_directory});
  if (plot_file_) plot_.emplace(fields, given_.digits);
}

void result_output::write(io::batch_view columns) {
  io::batch parts;
  if (keys_.is_compound()) {
    parts = keys_.unpack(columns.front());
    columns.insert(columns.erase(columns.begin()), parts.begin(), parts.end());
  }
  writer_->write(columns);
  if (plot_) plot_->add(columns);
  rows_ += columns.front().size();
}

void result_output::finish() {
  writer_->finish();
  if (plot_) plot_file_->write(plot_->svg());
  file_.commit();
  if (plot_) plot_file_->commit();
}

}  // namespace kvtool::cli
