// The content of a file or pipe, read from front to back with a look ahead.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "columns/byte_source.hpp"
#include "io/file/decoder.hpp"
#include "io/file/stored_bytes.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

class input_file {
 public:
  /// A pipe's length is unknown, so memory for it grows in steps from this, as bytes really arrive.
  static constexpr std::size_t first_pipe_bytes = std::size_t{1} << 20;

  explicit input_file(std::shared_ptr<stored_bytes> stored);

  [[nodiscard]] const std::string& name() const { return stored_->name(); }
  [[nodiscard]] bool is_named_file() const { return stored_->is_named_file(); }
  /// The bytes of content that have been consumed.
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// Unset for a pipe, and for content that is being decoded.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// From now on the content is what the decoder makes of it. Nothing may have been consumed.
  void decode(decoder_maker make);

  /// The next `size` bytes, or all that are left, without consuming them.
  std::string_view peek(std::size_t size);
  /// Reads until `bytes` is full or the input ends, and returns the bytes read.
  std::size_t read(std::span<char> bytes);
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
  /// A decoder, with the bytes that wait on either side of it.
  struct layer {
    decoder_maker make;
    std::unique_ptr<decoder> active = nullptr;
    std::string in = {};
    std::string out = {};
    std::size_t in_used = 0;
    std::size_t out_used = 0;
    bool has_all_input = false;
  };

  /// Reads what the first `depth` layers make of the stored bytes.
  std::size_t pull(std::size_t depth, std::span<char> bytes);
  /// Returns false at the end.
  bool refill(std::size_t index);

  std::shared_ptr<stored_bytes> stored_;
  std::vector<layer> layers_;
  std::uint64_t position_ = 0;
  std::string ahead_;
};

}  // namespace kvtool::io
