// Stands in for the CUDA backend in a build without a toolkit.
#include "cuda/cuda_engine.hpp"

namespace kvtool {

bool built_with_cuda() { return false; }

void detail::prefer_gpu(std::size_t /*number*/) {}

std::optional<gpu_info> find_gpu() { return std::nullopt; }

std::unique_ptr<detail::tuned_engine> detail::make_cuda_engine(run_report* /*report*/,
                                                               const tuning& /*thresholds*/) {
  throw device_error("this build of kvtool has no CUDA backend; use the cpu backend");
}

}  // namespace kvtool
