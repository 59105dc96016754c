// The two histograms that have a row for every bin. They count sparsely, and fill the gaps as they
// write.
#pragma once

#include "cli/session.hpp"

namespace kvtool::cli {

void dense_histogram(session& run, std::span<input> inputs);
/// Each bin's key is its left edge.
void histogram_of_range(session& run, std::span<input> inputs);

}  // namespace kvtool::cli
