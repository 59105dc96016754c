#pragma once

#include <span>

#include "cli/session.hpp"

namespace CLI {
class App;
}

namespace kvtool::cli {

/// Adds every command and option to `app`. Parsing then fills in `given`.
void describe_commands(CLI::App& app, arguments& given);

using command_function = void (*)(session&);

/// Fills in `given`, and returns the command to run. Returns null when there is nothing left to do,
/// as after --help. Throws usage_error.
command_function parse(std::span<const char* const> words, arguments& given, bool prints);

}  // namespace kvtool::cli
