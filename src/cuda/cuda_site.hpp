// The GPU as a site of the host calls. This header needs no CUDA toolkit.
#pragma once

#include <kvtool/host.hpp>

#include "base/tuning.hpp"
#include "site/site.hpp"

namespace kvtool::detail {

/// It uploads the arguments and downloads the results. Throws device_error, with the reason, if
/// there is no usable GPU.
std::unique_ptr<site> make_cuda_site(run_report* report, const tuning& thresholds);

/// From now on the host calls use this GPU, counting round those that there are.
void prefer_gpu(std::size_t number);

}  // namespace kvtool::detail
