#pragma once

#include <cstddef>
#include <functional>

namespace kvtool::detail {

/// `parallel_for` on at most `threads`, for code that is compiled without OpenMP.
void run_tasks(std::size_t tasks, std::size_t threads,
               const std::function<void(std::size_t)>& work);

/// `work` for another thread, held to as many threads as this one may use. OpenMP keeps that number
/// for each thread apart.
std::function<void()> with_callers_threads(std::function<void()> work);

}  // namespace kvtool::detail
