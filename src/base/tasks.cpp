#include "base/tasks.hpp"

#include <pthread.h>

#include <chrono>

#include "base/parallel.hpp"

namespace kvtool::detail {
namespace {

/// A check may have to wait for a lock, so it is made seldom.
constexpr std::chrono::milliseconds between_checks(100);

thread_local void (*interruption_check)() = nullptr;
thread_local constinit std::chrono::steady_clock::duration next_check{};

std::chrono::steady_clock::duration time_now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

}  // namespace

interruption_point::interruption_point(void (*check)()) {
  interruption_check = check;
  next_check = time_now() + between_checks;
}

interruption_point::~interruption_point() { interruption_check = nullptr; }

void interruption_point::pass() {
  if (interruption_check == nullptr || time_now() < next_check) return;
  next_check = time_now() + between_checks;
  interruption_check();
}

std::size_t most_threads() {
  const int threads = omp_get_max_threads();
  // A child of fork inherits libgomp's record of its pool but not the threads, and would wait for
  // them for ever. So the pool is ended first, and both processes start another when they need it.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  return static_cast<std::size_t>(threads);
}

std::function<void()> with_callers_threads(std::function<void()> work) {
  return [job = std::move(work), threads = static_cast<int>(most_threads())] {
    omp_set_num_threads(threads);
    job();
  };
}

void run_tasks(std::size_t tasks, std::size_t threads,
               const std::function<void(std::size_t)>& work) {
  parallel_for(tasks, std::cref(work), std::min(threads, most_threads()));
}

}  // namespace kvtool::detail
