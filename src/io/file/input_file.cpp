#include "io/file/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <cstring>

namespace kvtool::io {
namespace {

descriptor open_for_reading(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int handle = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (handle < 0) detail::fail_system(name, "open");
  return {handle, name};
}

}  // namespace

input_file::input_file(const std::string& path) : input_file(open_for_reading(path)) {}

input_file::input_file(descriptor file) : file_(std::move(file)), size_(file_.size()) {
  // Files under /proc claim to be empty, and have to be read to find out.
  if (size_ == 0U) size_.reset();
  // The shell may have read part of a redirected file already.
  if (size_) position_ = std::min<std::uint64_t>(*size_, lseek(file_.handle(), 0, SEEK_CUR));
  (void)peek(1);  // A directory, for one, opens but cannot be read.
}

std::optional<std::uint64_t> input_file::bytes_left() const {
  return size_ ? std::optional(*size_ - position_) : std::nullopt;
}

std::size_t input_file::read_unbuffered(std::uint64_t offset, std::span<std::byte> bytes) {
  if (size_) {
    bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), *size_ - offset));
    file_.read_at(offset, bytes);
    return bytes.size();
  }
  std::size_t again_bytes = 0;
  if (kept_ && offset < kept_->size()) {
    again_bytes = std::min<std::uint64_t>(bytes.size(), kept_->size() - offset);
    kept_->read_at(offset, bytes.first(again_bytes));
    bytes = bytes.subspan(again_bytes);
  }
  // A terminal would wait for a second end of input.
  const std::size_t got = ended_ ? 0 : file_.read(bytes);
  ended_ = ended_ || got < bytes.size();
  if (keeping_) kept_->append(bytes.first(got));
  return again_bytes + got;
}

std::string_view input_file::peek(std::size_t size) {
  if (const std::size_t held = ahead_.size(); held < size) {
    ahead_.resize(size);
    const auto room = std::as_writable_bytes(std::span(ahead_)).subspan(held);
    ahead_.resize(held + read_unbuffered(position_ + held, room));
  }
  return std::string_view(ahead_).substr(0, size);
}

std::size_t input_file::read(std::span<std::byte> bytes) {
  const std::size_t held = std::min(bytes.size(), ahead_.size());
  if (held != 0) std::memcpy(bytes.data(), ahead_.data(), held);
  ahead_.erase(0, held);
  const std::size_t got = held + read_unbuffered(position_ + held, bytes.subspan(held));
  position_ += got;
  return got;
}

std::string input_file::take(std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

void input_file::skip(std::uint64_t bytes) {
  ahead_.clear();
  position_ += std::min(bytes, bytes_left().value());
}

void input_file::mark(const std::string& temp_directory) {
  mark_ = position_;
  keeping_ = !size_;
  if (keeping_) kept_.emplace(temp_directory).append(std::as_bytes(std::span(ahead_)));
}

void input_file::rewind(again more) {
  ahead_.clear();
  position_ = mark_;
  keeping_ = keeping_ && more == again::yes;
}

void input_file::fail(const std::string& problem) const {
  throw format_error(name() + ": " + problem);
}

}  // namespace kvtool::io
