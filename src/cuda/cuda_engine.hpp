// The GPU backend of the host calls. This header needs no CUDA toolkit.
#pragma once

#include <memory>

#include "base/tuning.hpp"
#include "columns/engine.hpp"

namespace kvtool::detail {

/// Throws device_error, with the reason, if there is no usable GPU.
std::unique_ptr<tuned_engine> make_cuda_engine(run_report* report = nullptr,
                                               const tuning& thresholds = {});

/// From now on the host calls use this GPU, counting round those that there are.
void prefer_gpu(std::size_t number);

}  // namespace kvtool::detail
