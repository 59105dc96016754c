// The CPU backend of the host calls.
#pragma once

#include <memory>

#include "core/engine.hpp"
#include "core/tuning.hpp"

namespace kvtool::detail {

std::unique_ptr<tuned_engine> make_cpu_engine(run_report* report = nullptr,
                                              const tuning& thresholds = {});

}  // namespace kvtool::detail
