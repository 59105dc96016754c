// One run of a command: its inputs, its output and its statistics.
#pragma once

#include <chrono>

#include "cli/result_output.hpp"

namespace kvtool::cli {

class session {
 public:
  explicit session(const arguments& given);

  [[nodiscard]] const arguments& given() const { return given_; }
  execution how() { return {given_.where, &report_}; }

  /// Opens every input. Queries, which come last, have keys alone.
  std::span<input> open_inputs(wanted columns);
  /// Reads keys found in text as numbers of `type`.
  void require_numeric_keys(dtype type);
  [[nodiscard]] const key_columns& keys() const { return keys_; }

  /// Runs a step that reads, and counts its time and rows.
  io::batch read_columns(input& from, std::size_t most_bytes);
  column_table read_all(std::span<input> from);
  column read_text(input& from);
  void count_rows(std::uint64_t rows) { rows_in_ += rows; }
  /// Throws if the keys read so far are in different encodings.
  void check_encodings() const;

  void begin_output(const key_columns& keys, const io::schema& others,
                    std::optional<std::uint64_t> rows, bool bars = false);
  void write(const io::batch_view& columns);
  /// Makes the output appear, and prints the notes or the statistics.
  void finish();

  /// The inputs' names, for an error that concerns their content.
  [[nodiscard]] std::string input_names() const;

 private:
  [[nodiscard]] io::input_options options_of(std::size_t index, wanted columns) const;
  [[nodiscard]] std::vector<std::string> notes() const;
  void print_stats() const;

  const arguments& given_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  result_output output_;
  std::vector<input> inputs_;
  key_columns keys_;
  run_report report_;
  std::uint64_t rows_in_ = 0;
};

}  // namespace kvtool::cli
