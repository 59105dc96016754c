#include "cli/result_output.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "io/npy/npy_header.hpp"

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

/// Whether a row's bytes depend on no other row.
bool rows_stand_alone(file_format format, const io::schema& fields) {
  return format != file_format::json && format != file_format::table &&
         (format != file_format::npy || !io::has_strings(fields));
}

}  // namespace

result_output::result_output(const arguments& given, stream::peers& team,
                             std::string temp_directory)
    : given_(given),
      team_(team),
      temp_directory_(std::move(temp_directory)),
      to_relay_(temp_directory_) {
  if (!team.is_first()) return;
  file_.emplace(given.output);
  if (given.output_is_forwarded) file_->look_through_launcher();
  format_ = output_format(given, *file_);
  const bool binary = format_ == file_format::npy || format_ == file_format::raw;
  if (binary && file_->is_terminal())
    throw usage_error("binary output would garble the terminal; give -o FILE or use a pipe");
  if (given.spreadsheet && (binary || format_ == file_format::json))
    throw usage_error("--spreadsheet is for CSV and TSV output");
  if (!given.plot.empty()) plot_file_.emplace(given.plot);
}

void result_output::begin(const key_columns& keys, io::schema others,
                          std::optional<std::uint64_t> rows, bool bars) {
  keys_ = keys;
  fields_ = std::move(others);
  fields_.insert(fields_.begin(), keys.fields().begin(), keys.fields().end());
  make_names_unique(fields_);
  if (!team_.is_alone()) {
    format_ =
        static_cast<file_format>(team_.all_gather(static_cast<std::uint64_t>(format_)).front());
    in_parts_ =
        team_.sum(is_file() && !plot_file_ && rows_stand_alone(format_, fields_) ? 1 : 0) != 0;
    if (in_parts_ && !file_) file_.emplace(detail::descriptor::temporary(temp_directory_));
  }
  if (!file_) return;
  writer_ = io::make_writer(*file_, fields_,
                            {.format = format_,
                             .digits = given_.digits,
                             .bars = bars,
                             .spreadsheet = given_.spreadsheet,
                             .has_header = team_.is_first(),
                             .rows = rows,
                             .temp_directory = temp_directory_});
  if (plot_file_) plot_.emplace(fields_, given_.digits);
}

void result_output::write(const io::batch_view& columns) {
  rows_ += columns.front().size();
  // Unpacking a key takes several times its size.
  constexpr std::size_t piece_rows = std::size_t{1} << 18;
  const std::size_t size = columns.front().size();
  const std::size_t step = writer_ && !keys_.is_compound() ? size : piece_rows;
  for (std::size_t first = 0; first < size; first += step) {
    const io::batch_view piece = detail::slice(columns, first, std::min(step, size - first));
    writer_ ? render(piece) : to_relay_.push(piece);
  }
}

void result_output::render(io::batch_view columns) {
  io::batch parts;
  if (keys_.is_compound()) {
    parts = keys_.unpack(columns.front());
    columns.insert(columns.erase(columns.begin()), parts.begin(), parts.end());
  }
  writer_->write(columns);
  if (plot_) plot_->add(columns);
}

void result_output::complete() {
  team_.relay([&] { return to_relay_.empty() ? io::batch() : to_relay_.pop(); },
              [&](const io::batch_view& columns) { render(columns); });
  if (writer_) writer_->finish();
  if (in_parts_) join_parts();
  if (plot_) plot_file_->write(plot_->svg());
}

void result_output::join_parts() {
  const std::uint64_t all_rows = team_.sum(rows_);
  const std::vector<std::uint64_t> sizes = team_.all_gather(file_->file().size().value());
  const column own_path(std::vector{team_.is_first() ? file_->hidden_path() : ""});
  const std::string path(team_.broadcast({own_path}).front().string_at(0));
  if (!team_.is_first()) {
    io::write_part(path, given_.output, std::reduce(sizes.begin(), sizes.begin() + team_.rank()),
                   file_->file());
  } else if (format_ == file_format::npy) {
    const std::string header = io::make_npy_header(io::packed_layout(fields_), all_rows);
    file_->file().write_at(0, std::as_bytes(std::span(header)));
  }
}

void result_output::commit() {
  if (file_) file_->commit();
  if (plot_) plot_file_->commit();
}

}  // namespace kvtool::cli
