// The content of a file or pipe, read from front to back with a look ahead.
#pragma once

#include <string>
#include <string_view>

#include "columns/byte_source.hpp"
#include "io/file/coder.hpp"
#include "io/file/stored_bytes.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

class input_file {
 public:
  explicit input_file(std::shared_ptr<stored_bytes> stored);

  [[nodiscard]] const std::string& name() const { return stored_->name(); }
  [[nodiscard]] bool is_named_file() const { return stored_->is_named_file(); }
  /// The bytes of content that have been consumed.
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// Unset for a pipe, and for content that is being decoded.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// From now on the content is what such a coder makes of it. Nothing may have been consumed.
  void decode(std::function<coder()> make);

  /// The next `size` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t size);
  /// Reads until `bytes` is full or the input ends, and returns the bytes read.
  std::size_t read(std::span<char> bytes);
  /// The same for `size` bytes, into the memory that `grow(bytes)` gives. Where the length is
  /// unknown, that grows in steps as bytes really arrive.
  std::size_t read(std::size_t size, const std::function<char*(std::size_t)>& grow);
  /// The next `size` bytes, or all that are left.
  std::string take(std::size_t size);
  void skip(std::uint64_t bytes);
  /// The bytes that are left, for any thread to read at any offset. `bytes_left` must be set.
  detail::byte_source random_access();

  /// Goes back to the start. A pipe must still be kept.
  void rewind();
  /// Whether all that has been read can be read again.
  [[nodiscard]] bool is_kept() const { return stored_->is_kept(); }
  /// Lets go of the descriptor until the next read.
  void rest() { stored_->rest(); }

  /// Throws format_error, naming this file.
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  /// Adds to `ahead_`. Returns false at the end.
  bool decode_more();

  std::shared_ptr<stored_bytes> stored_;
  /// Set if the content is decoded: what from, and how.
  std::unique_ptr<input_file> coded_;
  std::function<coder()> make_decoder_;
  coder decoder_;
  std::uint64_t position_ = 0;
  std::string ahead_;
};

}  // namespace kvtool::io
