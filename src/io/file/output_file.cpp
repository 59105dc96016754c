#include "io/file/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <random>

namespace kvtool::io {
namespace {

namespace fs = std::filesystem;
using detail::fail_system;

constexpr std::size_t packed_block_bytes = std::size_t{1} << 18;

/// Hidden names that a fatal signal must remove. A run has a result and perhaps a plot.
std::array<std::atomic<const char*>, 4> stand_ins{};

void remove_stand_ins(int signal) {
  for (const auto& name : stand_ins) {
    if (const char* path = name.load()) unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void replace_stand_in(const char* old_name, const char* new_name) {
  for (auto& name : stand_ins) {
    if (const char* expected = old_name; name.compare_exchange_strong(expected, new_name)) return;
  }
}

/// Names a hidden file beside `target`, and sees to its removal on a signal.
void choose_stand_in(std::string& name, const std::string& target) {
  name = fs::path(target).replace_filename(".kvtool-" + std::to_string(std::random_device()()));
  replace_stand_in(nullptr, name.c_str());
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, remove_stand_ins) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

/// Writing through a link changes the file it points to, as the shell's `>` does.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int i = 0; i < most_links && !detail::handle_named_by(path) && fs::is_symlink(path, ignored);
       ++i) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

void require_stored(const descriptor& file) {
  if (close(dup(file.handle())) != 0) fail_system(file.name(), "write");
}

output_file::output_file(const std::string& path) {
  if (const auto method = packing_of_path(path)) packer_ = make_packer(*method);
  const bool is_standard = path.empty() || path == "-";
  // Opening a descriptor's file by name would empty it, where the shell may be appending to it.
  if (const auto handle =
          is_standard ? STDOUT_FILENO : detail::handle_named_by(follow_links(path))) {
    file_ = descriptor::inherited(*handle, handle == STDOUT_FILENO ? "standard output" : path);
    if (!file_.is_open()) fail_system(file_.name(), "write");
    is_terminal_ = isatty(file_.handle()) != 0;
    return;
  }
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_system(path, "write");
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = {open(path.c_str(), O_WRONLY | O_CLOEXEC), path};
    if (!file_.is_open()) fail_system(path, "write");
    is_terminal_ = isatty(file_.handle()) != 0;
    return;
  }
  target_ = follow_links(fs::absolute(path));
  // Naming an unnamed file goes through /proc.
  int handle = access("/proc/self/fd", X_OK) == 0 ? open(fs::path(target_).parent_path().c_str(),
                                                         O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)
                                                  : -1;
  if (handle < 0) {
    choose_stand_in(stand_in_, target_);
    handle = open(stand_in_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
  }
  if (handle < 0) {
    replace_stand_in(stand_in_.c_str(), nullptr);
    fail_system(path, "create");
  }
  file_ = {handle, path};
  if (!exists) return;
  // Only root may give a file away, but an owner may pass it to another of their groups.
  for (const uid_t owner : {existing.st_uid, static_cast<uid_t>(-1)}) {
    if (fchown(handle, owner, existing.st_gid) == 0) break;
  }
  fchmod(handle, existing.st_mode & 0777U);
}

output_file::~output_file() {
  if (stand_in_.empty()) return;
  unlink(stand_in_.c_str());
  replace_stand_in(stand_in_.c_str(), nullptr);
}

void output_file::look_through_launcher() {
  std::error_code ignored;
  const std::string target =
      fs::read_symlink("/proc/" + std::to_string(getppid()) + "/fd/1", ignored);
  is_terminal_ =
      is_terminal_ && (target.starts_with("/dev/pts/") || target.starts_with("/dev/tty"));
}

void output_file::write(std::string_view bytes) const {
  if (!packer_) return file_.write(std::as_bytes(std::span(bytes)));
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, packed_block_bytes - unpacked_.size());
    unpacked_ += part;
    bytes.remove_prefix(part.size());
    if (unpacked_.size() == packed_block_bytes) pack_block(false);
  }
}

void output_file::pack_block(bool is_last) const {
  std::string packed(packed_block_bytes / 2, '\0');
  std::string_view in = unpacked_;
  for (std::span<char> out; out.empty() || !in.empty();) {
    packer_(in, out = packed, is_last);
    file_.write(std::as_bytes(std::span(packed.data(), out.data())));
  }
  unpacked_.clear();
}

bool output_file::link_as(const std::string& name) const {
  const std::string self = "/proc/self/fd/" + std::to_string(file_.handle());
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

const std::string& output_file::hidden_path() {
  if (!stand_in_.empty()) return stand_in_;
  choose_stand_in(stand_in_, target_);
  if (!link_as(stand_in_)) fail_system(file_.name(), "create");
  return stand_in_;
}

void output_file::commit() {
  if (packer_) pack_block(true);
  if (target_.empty()) return;
  require_stored(file_);
  if (stand_in_.empty() && link_as(target_)) return;
  // Otherwise a power cut could leave the name with neither the old bytes nor the new.
  if (access(target_.c_str(), F_OK) == 0 && fsync(file_.handle()) != 0 && errno != EINVAL)
    fail_system(file_.name(), "write");
  if (std::rename(hidden_path().c_str(), target_.c_str()) != 0)
    fail_system(file_.name(), "replace");
}

void write_part(const std::string& hidden_path, const std::string& name, std::uint64_t offset,
                const descriptor& part) {
  const descriptor file(open(hidden_path.c_str(), O_WRONLY | O_CLOEXEC), name);
  if (!file.is_open())
    fail_system(name, "be written by every rank, which needs a shared file system");
  const std::uint64_t size = part.size().value();
  // An NFS client widens its writes to whole pages, over another rank's bytes, unless it has a
  // lock. Lustre, for one, keeps its clients coherent itself and may be mounted without locks.
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = static_cast<off_t>(size);
  while (size != 0 && fcntl(file.handle(), F_OFD_SETLKW, &range) != 0 && errno != ENOSYS &&
         errno != EOPNOTSUPP) {
    if (errno != EINTR) fail_system(name, "lock");
  }
  std::vector<std::byte> piece(std::size_t{1} << 20);
  for (std::uint64_t done = 0; done < size; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece.size(), size - done));
    part.read_at(done, piece);
    file.write_at(offset + done, piece);
  }
  require_stored(file);
}

}  // namespace kvtool::io
