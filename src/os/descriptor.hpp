// An open file descriptor, with reads and writes that finish or throw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace kvtool::detail {

/// Throws io_error: "NAME: cannot ACTION: the system's reason".
[[noreturn]] void fail_system(const std::string& name, const std::string& action);

/// Puts stand-ins that fail every use in place of closed standard descriptors, so that no file that
/// is opened later takes their numbers. A program calls it first of all.
void reserve_standard_descriptors();

/// The descriptor that a path such as /dev/stderr or /dev/fd/3 stands for.
std::optional<int> handle_named_by(const std::string& path);

class descriptor {
 public:
  descriptor() = default;
  /// Takes ownership. `name` is how errors refer to the file.
  descriptor(int handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  descriptor(descriptor&& other) noexcept
      : handle_(std::exchange(other.handle_, -1)), name_(std::move(other.name_)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(name_, other.name_);
    return *this;
  }
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor();

  /// A file in `directory` that has no name, so nothing is left of it however the process ends.
  static descriptor temporary(const std::string& directory);

  /// A copy of a descriptor that the process was started with. If it had none of that number, the
  /// copy is not open and errno says so.
  static descriptor inherited(int handle, std::string name);

  [[nodiscard]] int handle() const { return handle_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_open() const { return handle_ >= 0; }
  /// Unset for anything but a regular file.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

  /// Reads until `bytes` is full or the file ends, and returns the bytes read.
  [[nodiscard]] std::size_t read(std::span<std::byte> bytes) const;
  /// Fills `bytes`, on several threads if they are many. Safe to call from several threads.
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// Sets room aside for `bytes` more, if the file system can. Writing into it is then faster.
  void reserve(std::uint64_t bytes) const;
  void write(std::span<const std::byte> bytes) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

 private:
  int handle_ = -1;
  std::string name_;
};

}  // namespace kvtool::detail
