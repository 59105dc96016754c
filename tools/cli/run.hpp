#pragma once

#include "cli/parser.hpp"

namespace kvtool::cli {

/// Carries out a command line, and returns its exit status. `given` is filled in, for
/// `current_failure` to describe what it throws.
int run(std::span<const char* const> words, arguments& given, stream::peers& team);

}  // namespace kvtool::cli
