// Where a command's rows go: the output file, and perhaps a plot.
//
// The first rank owns both. Another rank's rows follow those of the ranks before it. Where the
// format and the file allow, it renders them itself and writes them at their place in the file.
// Otherwise they pass through the first rank, a batch at a time.
#pragma once

#include "cli/inputs.hpp"
#include "io/render/plot.hpp"
#include "os/batch_spool.hpp"

namespace kvtool::cli {

class result_output {
 public:
  /// Opens the files, so that a bad path is found before any work is done.
  result_output(const arguments& given, stream::peers& team, std::string temp_directory);

  [[nodiscard]] bool is_terminal() const { return file_ && file_->is_terminal(); }
  [[nodiscard]] bool is_file() const { return file_ && file_->is_seekable(); }
  /// This rank's.
  [[nodiscard]] std::uint64_t rows() const { return rows_; }

  /// Call once, before `write`. `others` are the columns after the key.
  void begin(const key_columns& keys, io::schema others, std::optional<std::uint64_t> rows,
             bool bars);
  /// The first column is the key, packed if it is compound.
  void write(const io::batch_view& columns);
  /// Brings all ranks' rows into the files.
  void complete();
  /// Makes the files appear.
  void commit();

 private:
  void render(io::batch_view columns);
  void join_parts();

  const arguments& given_;
  stream::peers& team_;
  std::string temp_directory_;
  /// On a later rank: its own part, if it renders one.
  std::optional<io::output_file> file_;
  std::optional<io::output_file> plot_file_;
  io::file_format format_ = io::file_format::csv;
  bool in_parts_ = false;
  key_columns keys_;
  io::schema fields_;
  std::unique_ptr<io::writer> writer_;
  std::optional<io::plot> plot_;
  detail::batch_spool to_relay_;
  std::uint64_t rows_ = 0;
};

}  // namespace kvtool::cli
