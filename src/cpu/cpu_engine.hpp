// The CPU backend of the host calls.
#pragma once

#include <memory>

#include "base/tuning.hpp"
#include "columns/engine.hpp"

namespace kvtool::detail {

std::unique_ptr<tuned_engine> make_cpu_engine(run_report* report = nullptr,
                                              const tuning& thresholds = {});

}  // namespace kvtool::detail
