// Where a command's rows go: the output file, and perhaps a plot.
#pragma once

#include "cli/inputs.hpp"
#include "io/plot.hpp"

namespace kvtool::cli {

class result_output {
 public:
  /// Opens the files, so that a bad path is found before any work is done.
  explicit result_output(const arguments& given);

  /// Call once, before `write`. `others` are the columns after the key.
  void begin(const key_columns& keys, io::schema others, std::optional<std::uint64_t> rows,
             bool bars);
  /// The first column is the key, packed if it is compound.
  void write(io::batch_view columns);
  /// Makes the files appear.
  void finish();

  [[nodiscard]] std::uint64_t rows() const { return rows_; }

 private:
  const arguments& given_;
  io::output_file file_;
  io::file_format format_;
  std::optional<io::output_file> plot_file_;
  key_columns keys_;
  std::unique_ptr<io::writer> writer_;
  std::optional<io::plot> plot_;
  std::uint64_t rows_ = 0;
};

}  // namespace kvtool::cli
