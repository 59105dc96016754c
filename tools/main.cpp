#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "cli/failure.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  namespace cli = kvtool::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then shows as a failed write.
  // All inputs are open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::string inputs;
  try {
    cli::arguments given;
    const cli::command_function command = cli::parse({argv, static_cast<std::size_t>(argc)}, given);
    if (command == nullptr) return 0;
    cli::session run(given);
    inputs = run.input_names();
    command(run);
    run.finish();
    return 0;
  } catch (...) {
    const cli::failure failed = cli::current_failure(inputs);
    std::fputs(failed.message.c_str(), stderr);
    return failed.exit_status;
  }
}
