// What a run says on standard error when it has succeeded.
#pragma once

#include "cli/inputs.hpp"

namespace kvtool::cli {

/// Adds a note for each thing that was passed over in a file. Every rank calls it.
void add_notes(const io::source& file, stream::peers& team, std::vector<std::string>& notes);

/// Of all ranks.
struct run_figures {
  std::uint64_t rows_in;
  std::uint64_t rows_out;
  std::vector<std::uint64_t> bytes_sent;
};

std::string stats_json(const run_report& report, const run_figures& figures,
                       const std::vector<std::string>& notes, std::span<const input> inputs);

}  // namespace kvtool::cli
