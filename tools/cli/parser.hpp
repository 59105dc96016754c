#pragma once

#include <span>

#include "cli/session.hpp"

namespace kvtool::cli {

using command_function = void (*)(session&);

/// Fills in `given`, and returns the command to run. Returns null when there is nothing left to do,
/// as after --help. Throws usage_error.
command_function parse(std::span<const char* const> words, arguments& given, bool prints);

}  // namespace kvtool::cli
