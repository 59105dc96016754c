#include "os/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <unistd.h>
#include <kvtool/error.hpp>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "base/parallel.hpp"
#include "columns/key_maps.hpp"

namespace kvtool::detail {
namespace {

/// Repeats `call(bytes done)` until `size` bytes are done or it reports the end.
template <class Call>
std::size_t transfer(const std::string& name, const char* action, std::size_t size, Call call) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t step = call(done);
    if (step == 0) break;
    if (step > 0) {
      done += static_cast<std::size_t>(step);
    } else if (errno != EINTR) {
      fail_system(name, action);
    }
  }
  return done;
}

template <class Call>
void write_all(const std::string& name, std::size_t size, Call call) {
  if (transfer(name, "write", size, call) != size)
    throw io_error(name + ": cannot write: the device takes no more bytes");
}

}  // namespace

void fail_system(const std::string& name, const std::string& action) {
  const int cause = errno;
  const char* cure = cause == ENOSPC || cause == EDQUOT || cause == EFBIG
                         ? "; free some space or write elsewhere"
                         : "";
  throw io_error(name + ": cannot " + action + ": " + std::generic_category().message(cause) +
                 cure);
}

void reserve_standard_descriptors() {
  for (const int handle : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(handle, F_GETFD) < 0) (void)open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

std::optional<int> handle_named_by(const std::string& path) {
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(directory)) continue;
    int handle = 0;
    const char* end = path.data() + path.size();
    const auto [stop, status] = std::from_chars(path.data() + directory.size(), end, handle);
    if (status == std::errc() && stop == end) return handle;
  }
  return std::nullopt;
}

descriptor descriptor::inherited(int handle, std::string name) {
  // Ours are all closed on exec, which one that has come through an exec cannot be.
  const bool is_inherited = (fcntl(handle, F_GETFD) & FD_CLOEXEC) == 0;
  return {fcntl(is_inherited ? handle : -1, F_DUPFD_CLOEXEC, 0), std::move(name)};
}

descriptor::~descriptor() {
  if (handle_ >= 0) close(handle_);
}

descriptor descriptor::temporary(const std::string& directory) {
  int handle = open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (handle < 0) {
    std::string path = directory + "/kvtool-XXXXXX";
    handle = mkostemp(path.data(), O_CLOEXEC);
    if (handle < 0) fail_system(directory, "create a temporary file");
    unlink(path.c_str());
  }
  return {handle, "a temporary file in " + directory};
}

std::optional<std::uint64_t> descriptor::size() const {
  struct stat status{};
  if (fstat(handle_, &status) != 0) fail_system(name_, "inspect");
  return S_ISREG(status.st_mode) ? std::optional<std::uint64_t>(status.st_size) : std::nullopt;
}

std::size_t descriptor::read(std::span<std::byte> bytes) const {
  return transfer(name_, "read", bytes.size(), [&](std::size_t done) {
    return ::read(handle_, &bytes[done], bytes.size() - done);
  });
}

void descriptor::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  const std::size_t piece_bytes = std::clamp(divide_up(bytes.size(), 2 * most_threads()),
                                             std::size_t{1} << 19, std::size_t{8} << 20);
  parallel_for(divide_up(bytes.size(), piece_bytes), [&](std::size_t index) {
    const std::size_t first = index * piece_bytes;
    const std::size_t size = std::min(piece_bytes, bytes.size() - first);
    const std::size_t got = transfer(name_, "read", size, [&](std::size_t done) {
      return pread(handle_, &bytes[first + done], size - done,
                   static_cast<off_t>(offset + first + done));
    });
    if (got != size) throw io_error(name_ + ": the file became shorter while it was being read");
  });
}

void descriptor::reserve(std::uint64_t bytes) const {
  (void)fallocate(handle_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size().value_or(0)),
                  static_cast<off_t>(bytes));
}

void descriptor::write(std::span<const std::byte> bytes) const {
  write_all(name_, bytes.size(),
            [&](std::size_t done) { return ::write(handle_, &bytes[done], bytes.size() - done); });
}

void descriptor::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  write_all(name_, bytes.size(), [&](std::size_t done) {
    return pwrite(handle_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
  });
}

}  // namespace kvtool::detail
