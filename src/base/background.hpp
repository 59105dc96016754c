#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "base/tasks.hpp"

namespace kvtool::detail {

/// A thread that runs one job at a time. Unlike std::async it is the same thread for every job, so
/// OpenMP's team and CUDA's streams are set up once.
class background {
 public:
  background() : thread_([this] { serve(); }) {}
  background(const background&) = delete;
  background& operator=(const background&) = delete;
  /// Waits for a job that has started, and drops one that has not.
  ~background() {
    {
      const std::scoped_lock lock(guard_);
      closing_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  /// The job before must have ended.
  std::future<void> run(std::function<void()> work) {
    const std::scoped_lock lock(guard_);
    job_ = std::packaged_task<void()>(with_callers_threads(std::move(work)));
    wake_.notify_one();
    return job_.get_future();
  }

 private:
  void serve() {
    while (true) {
      std::unique_lock lock(guard_);
      wake_.wait(lock, [this] { return closing_ || job_.valid(); });
      if (closing_) return;
      std::packaged_task<void()> job = std::move(job_);
      lock.unlock();
      job();
    }
  }

  std::mutex guard_;
  std::condition_variable wake_;
  std::packaged_task<void()> job_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace kvtool::detail
