// Where a command's rows go: the output file, and perhaps a plot.
//
// The first rank owns both. Another rank's rows follow those of the ranks before it. Where the
// format and the file allow, it renders them itself and writes them at their place in the file.
// Otherwise they pass through the first rank, a batch at a time.
#pragma once

#include "cli/inputs.hpp"
#include "io/render/plot.hpp"
#include "os/batch_spool.hpp"
#include "stream/budget.hpp"

namespace kvtool::cli {

/// The columns after the key, and how to show them.
struct result_columns {
  io::schema fields = {};
  /// How many rows there will be, if that is known.
  std::optional<std::uint64_t> rows = std::nullopt;
  /// Whether a table draws bars, and for which of the fields. A plot shows that one, or the first.
  std::optional<std::size_t> bars = std::nullopt;
  /// Set if the rows are consecutive bins.
  std::optional<double> bin_width = std::nullopt;
  /// Whether the fields themselves are keys, of a result that has no others.
  bool are_keys = false;
};

class result_output {
 public:
  /// Opens the files, so that a bad path is found before any work is done.
  result_output(const arguments& given, stream::peers& team, stream::budget room);

  [[nodiscard]] bool is_terminal() const { return file_ && file_->is_terminal(); }
  [[nodiscard]] bool is_file() const { return file_ && file_->is_regular_file(); }
  [[nodiscard]] bool is_binary() const {
    return format_ == io::file_format::npy || format_ == io::file_format::raw ||
           io::needs_pyarrow(format_);
  }
  /// Whether a number is written just as its text would be.
  [[nodiscard]] bool is_plain_text() const {
    return (format_ == io::file_format::csv || format_ == io::file_format::tsv) && !given_.digits &&
           !given_.spreadsheet;
  }
  [[nodiscard]] bool has_begun() const { return !fields_.empty(); }
  /// This rank's.
  [[nodiscard]] std::uint64_t rows() const { return rows_; }

  /// Call once, before `write`.
  void begin(const key_columns& keys, result_columns others);
  /// The first column is the key, as `keys` encodes it.
  void write(const io::batch_view& columns);
  /// Brings all ranks' rows into the files.
  void complete();
  /// Makes the files appear.
  void commit();

 private:
  void open();
  void render(io::batch_view columns);
  void write_binary(io::batch_view columns);
  void start_plot();
  void join_parts();

  const arguments& given_;
  stream::peers& team_;
  stream::budget room_;
  /// On a later rank: its own part, if it renders one.
  std::optional<io::output_file> file_;
  std::optional<io::output_file> plot_file_;
  io::file_format format_ = io::file_format::csv;
  bool in_parts_ = false;
  key_columns keys_;
  io::schema fields_;
  std::unique_ptr<io::writer> writer_;
  std::unique_ptr<io::plot> plot_;
  std::optional<double> bin_width_;
  detail::batch_spool to_relay_;
  std::uint64_t rows_ = 0;
};

}  // namespace kvtool::cli
