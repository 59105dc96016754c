// Stands in for the CUDA backend in a build without a toolkit.
#include <kvtool/detail/bridge/cuda_calls.hpp>
#include <kvtool/detail/fail.hpp>

#include "cuda/cuda_site.hpp"

namespace kvtool {

bool built_with_cuda() { return false; }

void detail::prefer_gpu(std::size_t /*number*/) {}

std::optional<gpu_info> find_gpu() { return std::nullopt; }

std::unique_ptr<detail::site> detail::make_cuda_site(run_report* /*report*/,
                                                     const tuning& /*thresholds*/) {
  throw device_error("this build of kvtool has no CUDA backend; use the cpu backend");
}

bool detail::gpu_may_hold(std::uint64_t /*bytes*/) { return false; }

detail::cuda_site::cuda_site(const cuda_call& /*call*/) : site_(make_cuda_site(nullptr, {})) {}
detail::cuda_site::~cuda_site() = default;

}  // namespace kvtool
