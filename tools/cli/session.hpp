// One run of a command: its inputs, its output and its statistics.
#pragma once

#include <chrono>
#include <memory>

#include "cli/arguments.hpp"

namespace kvtool::cli {

class session {
 public:
  /// Opens the output, so that a bad path is found before any work is done.
  explicit session(const arguments& given);

  [[nodiscard]] const arguments& given() const { return given_; }
  execution how() { return {given_.where, &report_}; }

  [[nodiscard]] std::unique_ptr<io::source> open(std::size_t input,
                                                 io::column_request::kind wanted) const;
  /// An input of keys alone, beside a table. The table's column options do not apply to it.
  [[nodiscard]] std::unique_ptr<io::source> open_queries(std::size_t input) const;
  io::batch read(io::source& input, std::size_t most_bytes);
  io::batch read_all(io::source& input);

  /// The rows of all inputs, one after another, in types that hold them all.
  io::batch read_inputs(io::column_request::kind wanted);
  /// The fields of the first input that `read_inputs` read.
  [[nodiscard]] const io::schema& input_fields() const { return input_fields_; }

  /// Call once, before `write`.
  void begin_output(const io::schema& fields, std::optional<std::uint64_t> rows, bool bars = false);
  void write(const io::batch_view& columns);
  /// Makes the output appear, and prints the statistics if they were asked for.
  void finish();

  /// The inputs' names, for an error that concerns their content.
  [[nodiscard]] std::string input_names() const;

 private:
  void print_stats() const;

  const arguments& given_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  io::output_file output_;
  std::unique_ptr<io::writer> writer_;
  run_report report_;
  io::schema input_fields_;
  std::uint64_t rows_in_ = 0;
  std::uint64_t rows_out_ = 0;
};

}  // namespace kvtool::cli
