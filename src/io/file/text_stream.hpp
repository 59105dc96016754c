#pragma once

#include <iconv.h>

#include <memory>

#include "io/file/input_file.hpp"

namespace kvtool::io {

/// "UTF-16LE" and so on, if `start` has that byte order mark or is plainly such text without one.
std::optional<std::string> wide_encoding_of(std::string_view start);

/// The bytes of a text file, without a byte order mark, and as UTF-8 if they were UTF-16 or 32.
class text_stream {
 public:
  text_stream(input_file file, const std::string& temp_directory);

  [[nodiscard]] const input_file& file() const { return file_; }
  /// Unset for a pipe, or for text that is being converted.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// Reads until `chars` is full or the text ends, and returns the bytes read.
  std::size_t read(std::span<char> chars);
  /// Goes back to the start. After the last time, a pipe's bytes are no longer kept.
  void rewind(input_file::again more);
  /// Passes over bytes. `bytes_left` must be set.
  void skip(std::uint64_t bytes) { file_.skip(bytes); }

 private:
  struct close_converter {
    void operator()(iconv_t converter) const { iconv_close(converter); }
  };

  bool convert_more();

  input_file file_;
  std::size_t mark_bytes_ = 0;
  std::string encoding_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, close_converter> converter_;
  std::string converted_;
};

}  // namespace kvtool::io
