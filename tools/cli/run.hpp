#pragma once

#include "cli/parser.hpp"

namespace kvtool::cli {

/// Carries out a command line, and returns its exit status. `given` is filled in, for
/// `current_failure` to describe what it throws.
int run(std::span<const char* const> words, arguments& given, stream::peers& team);

/// All that a program of one process does, with the printing of any error.
int run_alone(std::span<const char* const> words);

}  // namespace kvtool::cli
