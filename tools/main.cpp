#include "cli/run.hpp"

int main(int argc, char** argv) {
  return kvtool::cli::run_alone({argv, static_cast<std::size_t>(argc)});
}
