#pragma once

#include "cli/parser.hpp"

namespace kvtool::cli {

/// Carries out a command line, reports any failure, and returns the exit status: 1 for bad data or
/// I/O, and 2 for bad usage.
int run(std::span<const char* const> words, stream::peers& team);
/// The same as all that one process does.
int run_alone(std::span<const char* const> words);

}  // namespace kvtool::cli
