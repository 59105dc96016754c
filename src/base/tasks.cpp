#include "base/tasks.hpp"

#include "base/parallel.hpp"

namespace kvtool::detail {

void run_tasks(std::size_t tasks, std::size_t threads,
               const std::function<void(std::size_t)>& work) {
  parallel_for(tasks, std::cref(work), std::min(threads, most_threads()));
}

}  // namespace kvtool::detail
