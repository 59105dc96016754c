// Finding a GPU for the host calls.
#include "cuda/cuda_site.hpp"

#include <atomic>
#include <string>

#include "cuda/site/gpu_site.cuh"

namespace kvtool::detail::gpu {
namespace {

__global__ void canary_kernel() {}

/// Negative: whichever is current.
std::atomic<int> preferred_gpu{-1};

/// Fails too when this build holds no code that the GPU can run.
cudaError_t gpu_status() {
  int gpus = 0;
  if (preferred_gpu >= 0 && cudaGetDeviceCount(&gpus) == cudaSuccess && gpus != 0)
    cudaSetDevice(preferred_gpu % gpus);  // A failure shows in the next call.
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, canary_kernel);
  cudaGetLastError();
  return status;
}

}  // namespace
}  // namespace kvtool::detail::gpu

namespace kvtool {

bool built_with_cuda() { return true; }

void detail::prefer_gpu(std::size_t number) { gpu::preferred_gpu = static_cast<int>(number); }

std::optional<gpu_info> find_gpu() {
  using detail::gpu::check;
  if (detail::gpu::gpu_status() != cudaSuccess) return std::nullopt;
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device));
  check(cudaGetDeviceProperties(&properties, device));
  gpu_info info{properties.name, "sm_" + std::to_string(properties.major * 10 + properties.minor)};
  check(cudaMemGetInfo(&info.free_bytes, &info.total_bytes));
  return info;
}

std::unique_ptr<detail::site> detail::make_cuda_site(run_report* report, const tuning& thresholds) {
  {
    const stage_timer timer(report, "start-gpu");
    const cudaError_t status = gpu::gpu_status();
    if (status == cudaErrorNoKernelImageForDevice) gpu::check(status);
    if (status != cudaSuccess) {
      throw device_error(std::string("no usable GPU (") + cudaGetErrorString(status) +
                         "); use the cpu backend");
    }
  }
  return std::make_unique<gpu::gpu_site>(
      cuda_call{cudaStreamPerThread, nullptr, &thresholds, report}, true);
}

}  // namespace kvtool
