// What a run says on standard error when it has succeeded.
#pragma once

#include "cli/inputs.hpp"

namespace kvtool::cli {

class run_summary {
 public:
  /// Every rank calls it, with its own figures.
  run_summary(stream::peers& team, std::span<const input> inputs, std::uint64_t rows_in,
              std::uint64_t rows_out);

  void add_note(std::string note) { notes_.push_back(std::move(note)); }

  /// A line for each thing that was passed over.
  [[nodiscard]] std::string notes() const;
  [[nodiscard]] std::string json(const run_report& report, double total_seconds) const;

 private:
  std::span<const input> inputs_;
  std::uint64_t rows_in_;
  std::uint64_t rows_out_;
  std::vector<std::uint64_t> bytes_sent_;
  std::vector<std::string> notes_;
};

}  // namespace kvtool::cli
