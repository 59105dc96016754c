#include "cli/run.hpp"
#include "mpi/mpi_peers.hpp"

int main(int argc, char** argv) {
  kvtool::detail::reserve_standard_descriptors();
  kvtool::mpi::mpi_peers team;
  return kvtool::cli::run({argv, static_cast<std::size_t>(argc)}, team);
}
