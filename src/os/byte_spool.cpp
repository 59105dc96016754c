#include "os/byte_spool.hpp"

#include <algorithm>

namespace kvtool::detail {

void byte_spool::append(std::span<const std::byte> bytes) {
  const std::size_t held = std::min(bytes.size(), memory_bytes_ - front_.size());
  front_.append({dtype::u8, bytes.data(), held});
  if (held != bytes.size()) {
    if (!rest_.is_open()) rest_ = descriptor::temporary(directory_);
    if (!holes_) holes_ = std::make_unique<hole_puncher>(rest_);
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

void byte_spool::discard(std::uint64_t offset, std::uint64_t size) const {
  if (offset >= memory_bytes_) holes_->punch(offset - memory_bytes_, size);
}

}  // namespace kvtool::detail
