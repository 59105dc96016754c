// A file or pipe that is read from front to back, with a look ahead.
#pragma once

#include <string>
#include <string_view>

#include "io/schema.hpp"
#include "os/byte_spool.hpp"

namespace kvtool::io {

class input_file {
 public:
  /// A pipe's length is unknown, so memory for it grows in steps from this, as bytes really arrive.
  static constexpr std::size_t first_pipe_bytes = std::size_t{1} << 20;

  /// "-" is standard input.
  explicit input_file(const std::string& path);
  explicit input_file(descriptor file);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] const descriptor& file() const { return file_; }
  /// The offset of the next byte.
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// Unset for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// The next `size` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t size);
  /// Reads until `bytes` is full or the input ends, and returns the bytes read.
  std::size_t read(std::span<std::byte> bytes);
  /// The next `size` bytes, or all that are left.
  std::string take(std::size_t size);

  /// Passes over bytes of a file that is not a pipe.
  void skip(std::uint64_t bytes);

  /// Lets `rewind` come back to the start. Call it before anything is consumed.
  void mark(const std::string& temp_directory);
  enum class again : std::uint8_t { no, yes };
  void rewind(again more);

  /// Throws format_error, naming this file.
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  std::size_t read_unbuffered(std::uint64_t offset, std::span<std::byte> bytes);

  descriptor file_;
  std::optional<std::uint64_t> size_;
  std::uint64_t position_ = 0;
  std::string ahead_;
  bool ended_ = false;
  std::uint64_t mark_ = 0;
  /// What a pipe has given, for reading again.
  std::optional<detail::byte_spool> kept_;
  bool keeping_ = false;
};

}  // namespace kvtool::io
