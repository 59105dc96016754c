// The notes of a run: what was passed over in its inputs, and what was read in one of two ways.
#pragma once

#include "cli/inputs.hpp"

namespace kvtool::cli {

/// Every rank calls it once the inputs have been read, and the first gets the notes of all.
std::vector<std::string> doubts_about(std::span<const input> inputs,
                                      const io::text_options& options, stream::peers& team);

}  // namespace kvtool::cli
