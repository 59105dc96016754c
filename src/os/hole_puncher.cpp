#include "os/hole_puncher.hpp"

#include <fcntl.h>

namespace kvtool::detail {

void hole_puncher::punch(std::uint64_t offset, std::uint64_t size) {
  const std::scoped_lock lock(guard_);
  if (!worker_) worker_.emplace();
  waiting_.push_back({offset, size});
  if (waiting_.size() == 1) (void)worker_->run([this] { punch_waiting(); });
}

void hole_puncher::punch_waiting() {
  for (std::unique_lock lock(guard_); !waiting_.empty(); waiting_.pop_front()) {
    const hole next = waiting_.front();
    lock.unlock();
    // A file system that cannot do this frees the space when the file is closed.
    (void)fallocate(handle_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    static_cast<off_t>(next.offset), static_cast<off_t>(next.size));
    lock.lock();
  }
}

}  // namespace kvtool::detail
