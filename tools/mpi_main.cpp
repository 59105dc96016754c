#include <cstdio>

#include "cli/failure.hpp"
#include "cli/run.hpp"
#include "mpi/mpi_peers.hpp"

int main(int argc, char** argv) {
  namespace cli = kvtool::cli;
  kvtool::detail::reserve_standard_descriptors();
  kvtool::mpi::mpi_peers team;
  cli::arguments given;
  given.output_is_forwarded = true;
  try {
    const int status = cli::run({argv, static_cast<std::size_t>(argc)}, given, team);
    (void)team.sum(0);  // The last chance to hear of a failure.
    return status;
  } catch (const kvtool::mpi::peer_failed& elsewhere) {
    return elsewhere.exit_status;
  } catch (...) {
    const cli::failure failed = cli::current_failure(given.inputs);
    if (team.announce_failure(failed.exit_status)) std::fputs(failed.message.c_str(), stderr);
    return failed.exit_status;
  }
}
