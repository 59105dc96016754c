// One run of a command: its inputs, its resources, its output and its statistics.
#pragma once

#include <chrono>

#include "base/report.hpp"
#include "cli/progress.hpp"
#include "cli/result_output.hpp"
#include "stream/aggregator.hpp"

namespace kvtool::cli {

class session {
 public:
  session(const arguments& given, stream::peers& team);

  [[nodiscard]] const arguments& given() const { return given_; }
  [[nodiscard]] stream::peers& team() const { return team_; }
  [[nodiscard]] const stream::budget& room() const { return room_; }
  /// For calls whose inputs fit the budget.
  execution how() { return {stream::affordable(given_.where, room_), &report_}; }
  /// What one such call may take.
  [[nodiscard]] std::size_t work_bytes() const {
    return stream::work_bytes_on(given_.where, room_);
  }
  stream::aggregator make_aggregator(stream::fold_rule rule, dtype key_type);

  /// Opens every input. Queries, which come last, have keys alone.
  std::span<input> open_inputs(wanted columns);
  /// Reads keys found in text as numbers of `type`.
  void require_numeric_keys(dtype type);
  [[nodiscard]] const key_columns& keys() const { return keys_; }
  /// Counts rows that have been read, and the bytes of the files that they took.
  void advance(std::uint64_t rows, std::uint64_t file_bytes);

  template <class Work>
  auto timed(std::string_view stage, Work work) {
    const detail::stage_timer timer(&report_, stage);
    return work();
  }

  /// `rows` is how many there will be, if that is known.
  void begin_output(const key_columns& keys, const io::schema& others,
                    std::optional<std::uint64_t> rows, bool bars = false);
  void write(const io::batch_view& columns) {
    timed("write", [&] { write_untimed(columns); });
  }
  /// Another thread may call this one, since it leaves the report alone.
  void write_untimed(const io::batch_view& columns);
  /// Makes the output appear, and prints the notes or the statistics.
  void finish();

 private:
  [[nodiscard]] io::input_options options_of(std::size_t index, wanted columns) const;

  const arguments& given_;
  stream::peers& team_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  stream::budget room_;
  result_output output_;
  progress_bar progress_;
  std::vector<input> inputs_;
  key_columns keys_;
  run_report report_;
  std::uint64_t rows_in_ = 0;
  std::uint64_t bytes_in_ = 0;
  std::optional<std::uint64_t> total_bytes_;
  std::optional<std::uint64_t> total_rows_out_;
};

}  // namespace kvtool::cli
