#include "io/file/stored_bytes.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <kvtool/error.hpp>

namespace kvtool::io {
namespace {

constexpr std::size_t kept_in_memory = std::size_t{3} << 19;

std::optional<int> input_handle(const std::string& path) {
  return path == "-" ? STDIN_FILENO : detail::handle_named_by(path);
}

detail::descriptor open_for_reading(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const auto handle = input_handle(path);
  detail::descriptor file =
      handle ? detail::descriptor::inherited(*handle, name)
             : detail::descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC), name);
  if (!file.is_open()) detail::fail_system(name, "open");
  return file;
}

}  // namespace

stored_bytes::stored_bytes(const std::string& path, const std::string& temp_directory)
    : file_(open_for_reading(path)),
      name_(file_.name()),
      size_(file_.size()),
      is_named_file_(size_ && !input_handle(path)),
      kept_(temp_directory, kept_in_memory) {
  // Files under /proc claim to be empty, and have to be read to find out.
  if (size_ == 0U) size_.reset();
  // The shell may have read part of a redirected file already.
  if (size_) next_ = first_ = std::min<std::uint64_t>(*size_, lseek(file_.handle(), 0, SEEK_CUR));
}

std::optional<std::uint64_t> stored_bytes::bytes_left() const {
  return size_ ? std::optional(*size_ - next_) : std::nullopt;
}

std::size_t stored_bytes::read(std::span<char> chars) {
  std::span<std::byte> bytes = std::as_writable_bytes(chars);
  if (size_) {
    bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), *size_ - next_));
    if (!bytes.empty()) opened().read_at(next_, bytes);
    next_ += bytes.size();
    return bytes.size();
  }
  std::size_t again = 0;
  if (next_ < kept_.size()) {
    again = std::min<std::uint64_t>(bytes.size(), kept_.size() - next_);
    kept_.read_at(next_, bytes.first(again));
    bytes = bytes.subspan(again);
  }
  // A terminal would wait for a second end of input.
  const std::size_t got = ended_ ? 0 : file_.read(bytes);
  ended_ = ended_ || got < bytes.size();
  if (keeping_) kept_.append(bytes.first(got));
  next_ += again + got;
  return again + got;
}

void stored_bytes::rest() {
  if (size_ ? is_named_file_ : ended_) file_ = {};
}

const detail::descriptor& stored_bytes::opened() {
  if (file_.is_open()) return file_;
  file_ = open_for_reading(name_);
  if (file_.size() < size_)
    throw io_error(name_ + ": the file became shorter while it was being read");
  return file_;
}

std::shared_ptr<stored_bytes> input_opener::open(const std::string& path) {
  if (const auto known = pipes_.find(path); known != pipes_.end()) {
    known->second->rewind();
    return known->second;
  }
  auto opened = std::make_shared<stored_bytes>(path, temp_directory_);
  if (!opened->bytes_left()) pipes_.emplace(path, opened);
  return opened;
}

void input_opener::stop_keeping() {
  for (const auto& [path, pipe] : pipes_) pipe->stop_keeping();
}

}  // namespace kvtool::io
