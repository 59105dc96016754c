#include "os/byte_spool.hpp"

#include <fcntl.h>

#include <algorithm>

namespace kvtool::detail {

void byte_spool::append(std::span<const std::byte> bytes) {
  const std::size_t held = std::min(bytes.size(), memory_bytes_ - front_.size());
  front_.append({dtype::u8, bytes.data(), held});
  if (held != bytes.size()) {
    if (!rest_.is_open()) rest_ = descriptor::temporary(directory_);
    rest_.write_at(size_ + held - memory_bytes_, bytes.subspan(held));
  }
  size_ += bytes.size();
}

void byte_spool::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::size_t held = 0;
  if (offset < front_.size()) {
    held = std::min(bytes.size(), front_.size() - offset);
    std::copy_n(front_.view().bytes() + offset, held, bytes.data());
  }
  if (held != bytes.size()) rest_.read_at(offset + held - memory_bytes_, bytes.subspan(held));
}

void byte_spool::discard(std::uint64_t offset, std::uint64_t size) {
  if (offset < memory_bytes_) return;
  const std::scoped_lock lock(guard_);
  if (!discarder_) discarder_.emplace();
  holes_.emplace_back(offset - memory_bytes_, size);
  if (holes_.size() > 1) return;
  (void)discarder_->run([this] {
    for (std::unique_lock held(guard_); !holes_.empty(); holes_.pop_front()) {
      const auto [first, bytes] = holes_.front();
      held.unlock();
      // A file system that cannot do this frees the space when the file is closed.
      (void)fallocate(rest_.handle(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, bytes);
      held.lock();
    }
  });
}

}  // namespace kvtool::detail
