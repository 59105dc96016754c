#include <cstdio>

#include "cli/failure.hpp"
#include "cli/run.hpp"

int main(int argc, char** argv) {
  namespace cli = kvtool::cli;
  kvtool::detail::reserve_standard_descriptors();
  cli::arguments given;
  try {
    cli::stream::peers alone;
    return cli::run({argv, static_cast<std::size_t>(argc)}, given, alone);
  } catch (...) {
    const cli::failure failed = cli::current_failure(given.inputs);
    std::fputs(failed.message.c_str(), stderr);
    return failed.exit_status;
  }
}
