#pragma once

#include <kvtool/column.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "base/background.hpp"
#include "os/descriptor.hpp"

namespace kvtool::detail {

/// Bytes kept for later: the first in memory, and the rest in a temporary file that has no name.
class byte_spool {
 public:
  explicit byte_spool(std::string directory, std::size_t memory_bytes = std::size_t{4} << 20)
      : directory_(std::move(directory)), memory_bytes_(memory_bytes) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  void append(std::span<const std::byte> bytes);
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// Gives back the disk space of bytes that will not be read again. Any thread may call it.
  void discard(std::uint64_t offset, std::uint64_t size);

 private:
  std::string directory_;
  std::size_t memory_bytes_;
  column front_;
  descriptor rest_;
  std::uint64_t size_ = 0;
  std::mutex guard_;
  /// Offsets and sizes. The first stays here while it is being given back.
  std::deque<std::pair<off_t, off_t>> holes_;
  /// Waiting for a disk to free blocks can take a quarter of a merge's time, so that has a thread.
  std::optional<background> discarder_;
};

}  // namespace kvtool::detail
