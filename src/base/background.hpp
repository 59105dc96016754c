#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "base/tasks.hpp"

namespace kvtool::detail {

/// A thread that runs one job at a time. Unlike std::async it is the same thread for every job, so
/// OpenMP's team and CUDA's streams are set up once. Its end waits for a job that has started, and
/// drops one that has not.
class background {
 public:
  /// The job before must have ended.
  std::future<void> run(std::function<void()> work) {
    const std::scoped_lock lock(guard_);
    job_ = std::packaged_task<void()>(with_callers_threads(std::move(work)));
    wake_.notify_one();
    return job_.get_future();
  }

 private:
  void serve(const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(guard_);
      wake_.wait(lock, stop, [this] { return job_.valid(); });
      if (stop.stop_requested()) return;
      std::packaged_task<void()> job = std::move(job_);
      lock.unlock();
      job();
    }
  }

  std::mutex guard_;
  std::condition_variable_any wake_;
  std::packaged_task<void()> job_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace kvtool::detail
