// The bytes of a file or pipe as they are stored, read from front to back and perhaps again.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "os/byte_spool.hpp"

namespace kvtool::io {

class stored_bytes {
 public:
  /// "-" is standard input. What a pipe gives is kept in `temp_directory` until `stop_keeping`.
  stored_bytes(const std::string& path, const std::string& temp_directory);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether it is a regular file with a name, as against a pipe or a descriptor of the shell's.
  [[nodiscard]] bool is_named_file() const { return is_named_file_; }
  /// Unset for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// Reads until `bytes` is full or the input ends, and returns the bytes read.
  std::size_t read(std::span<char> bytes);
  /// Passes over bytes of a file that is not a pipe.
  void skip(std::uint64_t bytes) { next_ += std::min(bytes, bytes_left().value()); }
  void rewind() { next_ = first_; }
  [[nodiscard]] bool is_kept() const { return size_ || next_ <= kept_.size(); }
  /// After this, a pipe can be read to its end once more.
  void stop_keeping() { keeping_ = false; }

  /// Closes a named file until it is needed again, so that there may be any number of them.
  void rest();
  const detail::descriptor& opened();
  /// Where the next byte lies in `opened()`.
  [[nodiscard]] std::uint64_t offset() const { return next_; }

 private:
  detail::descriptor file_;
  std::string name_;
  std::optional<std::uint64_t> size_;
  bool is_named_file_;
  std::uint64_t first_ = 0;
  std::uint64_t next_ = 0;
  bool ended_ = false;
  detail::byte_spool kept_;
  bool keeping_ = true;
};

/// Opens inputs. A pipe that is opened again starts from its beginning, until `stop_keeping`.
class input_opener {
 public:
  explicit input_opener(std::string temp_directory) : temp_directory_(std::move(temp_directory)) {}

  std::shared_ptr<stored_bytes> open(const std::string& path);
  void stop_keeping();

 private:
  std::string temp_directory_;
  std::map<std::string, std::shared_ptr<stored_bytes>> pipes_;
};

}  // namespace kvtool::io
