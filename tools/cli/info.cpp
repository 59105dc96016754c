#include <fmt/format.h>
#include <kvtool/version.hpp>

#include "base/parallel.hpp"
#include "cli/commands.hpp"

namespace kvtool::cli {

void info() {
  const auto gpu = find_gpu();
  std::string device = built_with_cuda() ? "none found" : "not used: built without a CUDA toolkit";
  if (gpu) {
    device = fmt::format("{} ({}), {} of {} MiB free", gpu->name, gpu->architecture,
                         gpu->free_bytes >> 20, gpu->total_bytes >> 20);
  }
  io::output_file("-").write(fmt::format("kvtool {}\nbackends: cpu{}\ncpu: {} threads\ngpu: {}\n",
                                         version, built_with_cuda() ? ", cuda" : "",
                                         detail::most_threads(), device));
}

}  // namespace kvtool::cli
