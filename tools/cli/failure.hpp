#pragma once

#include <string>
#include <vector>

namespace kvtool::cli {

struct failure {
  /// 1 for bad data or I/O, and 2 for bad usage.
  int exit_status;
  /// One line, safe for a terminal.
  std::string message;
};

/// Describes the exception being handled. `inputs` names the files that a data error is about.
failure current_failure(const std::vector<std::string>& inputs);

}  // namespace kvtool::cli
