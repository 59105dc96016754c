#include "cli/result_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "io/arrow_files.hpp"
#include "io/foreign_format.hpp"
#include "io/npy/npy_header.hpp"
#include "io/npy/time_text.hpp"

namespace kvtool::cli {
namespace {

using io::file_format;

file_format output_format(const arguments& given, const io::output_file& file) {
  if (given.format) return *given.format;
  if (const auto named = io::format_of_path(given.output)) return *named;
  if (io::has_foreign_extension(given.output)) {
    throw usage_error(
        fmt::format("kvtool does not write {} files; end the name in .csv, .tsv, .json, .jsonl or "
                    ".npy, or give --format",
                    io::extension_of(given.output)));
  }
  if (file.is_seekable() || !io::extension_of(given.output).empty()) return file_format::raw;
  return file.is_terminal() ? file_format::table : file_format::csv;
}

/// A key column may itself be called "count" or "value".
void make_names_unique(io::schema& fields) {
  // So many of one name are told apart by underscores, and any others by numbers.
  constexpr std::size_t most_underscores = 16;
  std::set<std::string> taken{""};
  std::map<std::string, std::size_t> tries;
  for (io::field& each : fields) {
    const std::string base = each.name;
    for (std::size_t& tried = tries[base]; !taken.insert(each.name).second;) {
      ++tried;
      each.name = tried <= most_underscores ? base + std::string(tried, '_')
                                            : fmt::format("{}_{}", base, tried);
    }
  }
}

/// A bin's edge without the digits that computing it has left, as in -0.9199999999999999.
column rounded_edges(column_view edges, double bin_width) {
  column rounded(edges);
  const double scale = std::pow(10.0, 9 - std::floor(std::log10(bin_width)));
  for (double& edge : std::span(rounded.as<double>(), rounded.size())) {
    if (std::abs(edge * scale) < 1e15) edge = std::round(edge * scale) / scale + 0.0;
  }
  return rounded;
}

/// Whether a row's bytes depend on no other row.
bool rows_stand_alone(file_format format, const io::schema& fields) {
  return format != file_format::json && format != file_format::table &&
         !io::needs_pyarrow(format) && (format != file_format::npy || !io::has_strings(fields));
}

}  // namespace

result_output::result_output(const arguments& given, stream::peers& team, stream::budget room)
    : given_(given), team_(team), room_(std::move(room)), to_relay_(room_.temp_directory) {
  if (team.is_first()) open();
  format_ = static_cast<file_format>(team.all_gather(static_cast<std::uint64_t>(format_)).front());
}

void result_output::open() {
  file_.emplace(given_.output);
  if (team_.has_launcher()) file_->look_through_launcher();
  format_ = output_format(given_, *file_);
  if (io::needs_pyarrow(format_)) io::arrow_files::needed_for(file_->file().name(), format_);
  if (is_binary() && file_->is_terminal())
    throw usage_error("binary output would garble the terminal; give -o FILE or use a pipe");
  if (given_.spreadsheet &&
      (is_binary() || format_ == file_format::json || format_ == file_format::jsonl))
    throw usage_error("--spreadsheet is for CSV and TSV output");
  if (!given_.plot.empty()) plot_file_.emplace(given_.plot);
}

void result_output::begin(const key_columns& keys, result_columns others) {
  keys_ = keys;
  const bool has_only_keys = others.are_keys || others.fields.empty();
  fields_ = std::move(others.fields);
  bin_width_ = others.bin_width;
  fields_.insert(fields_.begin(), keys.fields().begin(), keys.fields().end());
  make_names_unique(fields_);
  if (!team_.is_alone()) {
    in_parts_ =
        team_.sum(file_ && file_->is_seekable() && !plot_file_ && rows_stand_alone(format_, fields_)
                      ? 1
                      : 0) != 0;
    if (in_parts_ && !file_) file_.emplace(detail::descriptor::temporary(room_.temp_directory));
  }
  if (!file_) return;
  io::schema written = fields_;
  for (io::field& each : written) {
    if (!each.time_type.empty() && !is_binary()) each.type = dtype::str;
    // NumPy's times have no zone.
    if (format_ == file_format::npy)
      each.time_type = each.time_type.substr(0, each.time_type.find(' '));
  }
  writer_ = io::make_writer(
      *file_, written,
      {.format = format_,
       .digits = given_.digits,
       .bars = others.bars ? std::optional(*others.bars + keys.fields().size()) : std::nullopt,
       .has_only_keys = has_only_keys,
       .keys = keys.fields().size(),
       .spreadsheet = given_.spreadsheet,
       .has_header = team_.is_first(),
       .rows = others.rows,
       .temp_directory = room_.temp_directory,
       .memory_bytes = room_.bytes});
  if (plot_file_) start_plot();
}

void result_output::start_plot() {
  const io::schema shown(fields_.begin(), fields_.begin() + keys_.fields().size() + 1);
  if (shown.back().type == dtype::str)
    throw usage_error("--plot needs a first result that is a number");
  // A whole number's bar is centred on it.
  plot_ = bin_width_ ? io::make_bin_plot(shown, *bin_width_, given_.range ? 0 : -0.5)
                     : io::make_bar_plot(shown, given_.digits);
}

void result_output::write(const io::batch_view& columns) {
  rows_ += columns.front().size();
  const std::size_t size = columns.front().size();
  // Unpacking a key takes several times its size, and a smaller piece would leave threads idle.
  const std::size_t piece_rows =
      std::max(std::size_t{1} << 18, std::min(size / 8, detail::most_threads() << 16));
  const std::size_t step = writer_ && !keys_.is_encoded() ? size : piece_rows;
  for (std::size_t first = 0; first < size; first += step) {
    const io::batch_view piece = detail::slice(columns, first, std::min(step, size - first));
    writer_ ? render(piece) : to_relay_.push(piece);
  }
}

void result_output::render(io::batch_view columns) {
  io::batch parts;
  if (keys_.is_encoded()) {
    parts = keys_.decode(columns.front());
    columns.insert(columns.erase(columns.begin()), parts.begin(), parts.end());
  }
  if (is_binary()) write_binary(columns);
  io::batch shown(columns.size());
  io::batch_view plotted = columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!fields_[i].time_type.empty() && (plot_ || !is_binary()))
      columns[i] = shown[i] = io::time_texts(columns[i], fields_[i].time_type);
  }
  if (plot_) {
    plotted.resize(keys_.fields().size() + 1);
    if (!bin_width_) std::copy_n(columns.begin(), keys_.fields().size(), plotted.begin());
    plot_->add(plotted);
  }
  if (format_ == file_format::table && given_.range)
    columns.front() = shown.front() = rounded_edges(columns.front(), bin_width_.value());
  if (!is_binary()) writer_->write(columns);
}

void result_output::write_binary(io::batch_view columns) {
  io::batch made;
  for (std::size_t i = 0; i < columns.size() && !io::needs_pyarrow(format_); ++i) {
    if (!detail::has_missing(columns[i])) continue;
    const io::field& field = fields_[i];
    column fill(field.type, 1);
    if (!field.time_type.empty()) {
      *fill.as<std::int64_t>() = io::not_a_time;
    } else if (detail::is_float(field.type)) {
      detail::store_real(fill.bytes(), field.type, 0, NAN);
    } else if (field.type != dtype::str) {
      throw format_error(
          fmt::format("{}: {} has a missing integer, which {} cannot hold; write CSV or JSON, or "
                      "read the column "
                      "with --value-type COL=f64",
                      file_->file().name(), detail::quote(field.name),
                      format_ == file_format::npy ? ".npy" : "a raw file"));
    }
    columns[i] = made.emplace_back(detail::filled(columns[i], fill));
  }
  writer_->write(columns);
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
  if (team_.is_first()) {
    if (format_ == file_format::npy) {
      const std::string header = io::make_npy_header(io::packed_layout(fields_), all_rows);
      file_->file().write_at(0, std::as_bytes(std::span(header)));
    }
    // These bytes were written without a lock, so they must be stored before any others are.
    io::require_stored(file_->file());
  }
  const std::vector<std::uint64_t> sizes = team_.all_gather(file_->file().size().value());
  const column own_path(std::vector{team_.is_first() ? file_->hidden_path() : ""});
  const std::string path(team_.broadcast({own_path}).front().string_at(0));
  if (!team_.is_first()) {
    io::write_part(path, given_.output, std::reduce(sizes.begin(), sizes.begin() + team_.rank()),
                   file_->file());
  }
}

void result_output::commit() {
  if (file_) file_->commit();
  if (plot_) plot_file_->commit();
}

}  // namespace kvtool::cli
