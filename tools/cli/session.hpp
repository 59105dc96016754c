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
  /// Runs a command, and again from its start if it finds that its inputs have other types than
  /// they seemed to have. Nothing has been written by then.
  void attempt(void (*command)(session&));

  /// Whether the inputs are taken to be in key order, which is then checked.
  [[nodiscard]] input_order order() const { return order_; }

  /// For calls whose inputs fit the budget.
  execution how() { return {room_.affordable(given_.where), &report_}; }
  /// What one such call may take.
  [[nodiscard]] std::size_t work_bytes() const { return room_.work_bytes_on(given_.where); }
  /// Of all the inputs, or 0 if that is unknown.
  [[nodiscard]] std::uint64_t total_bytes() const { return total_bytes_.value_or(0); }
  stream::aggregator make_aggregator(const stream::fold_rule& rule, dtype key_type) {
    return {rule, key_type, room_, how(), total_bytes()};
  }

  /// Whether a command writes while it reads, or only once it has read everything.
  enum class writing : std::uint8_t { afterwards, meanwhile };
  /// Opens every input. Queries, which come last, have keys alone.
  std::span<input> open_inputs(const io::column_request& columns,
                               writing when = writing::afterwards);
  /// The columns that the options name.
  [[nodiscard]] io::column_request request(wanted columns,
                                           io::value_kind values = io::value_kind::number) const;
  /// Reads keys found in text as numbers of `type`.
  void require_numeric_keys(dtype type);
  [[nodiscard]] const key_columns& keys() const { return keys_; }
  /// If the output would change the numbers of a value column that is only passed on, this has the
  /// inputs give them as typed too, and returns the place of that column among the values.
  std::optional<std::size_t> spell(std::span<input> inputs, std::size_t value) const;
  /// Counts rows that have been read, and the bytes of the files that they took.
  void advance(std::uint64_t rows, std::uint64_t file_bytes);

  /// A number below the place of any later row of the inputs, and above that of any earlier one.
  [[nodiscard]] std::uint64_t first_position(const input& of) const;

  template <class Work>
  auto timed(std::string_view stage, const Work& work) {
    const detail::stage_timer timer(&report_, stage);
    return work();
  }

  /// Every rank calls it. Under --percent the last column is a count, and gets its share beside it.
  void begin_output(const key_columns& keys, result_columns others);
  void write(const io::batch_view& columns) {
    timed("write", [&] { write_untimed(columns); });
  }
  /// Another thread may call this one, since it leaves the report alone.
  void write_untimed(io::batch_view columns);
  /// This rank has found that its tables differ.
  void note_difference() { has_differed_ = true; }
  /// Makes the output appear, and prints the notes or the statistics. Returns the exit status.
  int finish();

 private:
  [[nodiscard]] io::input_options options_of(std::size_t index, const io::column_request& columns,
                                             writing when) const;
  /// Moves on to the next way in which the keys might be in order, or returns false.
  bool try_other_order();

  const arguments& given_;
  stream::peers& team_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  stream::budget room_;
  result_output output_;
  progress_bar progress_;
  io::input_opener opener_{room_.temp_directory};
  bool may_guess_ = true;
  bool has_differed_ = false;
  input_order order_ = given_.sorted ? input_order::sorted : input_order::any;
  /// Bits for the key's parts: those that are integers found in text, and those of them that are
  /// read as text all the same, because they are in order only so.
  unsigned integer_parts_ = 0;
  unsigned parts_as_text_ = 0;
  std::vector<input> inputs_;
  key_columns keys_;
  run_report report_;
  std::uint64_t rows_in_ = 0;
  std::uint64_t bytes_in_ = 0;
  /// Of all ranks, for --percent.
  std::uint64_t all_rows_in_ = 0;
  std::optional<std::uint64_t> total_bytes_;
  std::optional<std::uint64_t> total_rows_out_;
};

}  // namespace kvtool::cli
