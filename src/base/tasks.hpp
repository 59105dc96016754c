#pragma once

#include <cstddef>
#include <functional>

namespace kvtool::detail {

/// `parallel_for` on at most `threads`, for code that is compiled without OpenMP.
void run_tasks(std::size_t tasks, std::size_t threads,
               const std::function<void(std::size_t)>& work);

}  // namespace kvtool::detail
