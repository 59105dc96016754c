// Output that appears whole or not at all.
#pragma once

#include <string>
#include <string_view>

#include "io/schema.hpp"

namespace kvtool::io {

/// A regular file is written without a name, and takes its name in `commit`. Until then an existing
/// file is untouched, and a crash leaves nothing behind. Pipes and devices are written directly.
class output_file {
 public:
  /// An empty path or "-" is standard output.
  explicit output_file(const std::string& path);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  [[nodiscard]] const descriptor& file() const { return file_; }
  [[nodiscard]] bool is_terminal() const;
  /// Whether what was written can be rewritten, with `file().write_at`.
  [[nodiscard]] bool is_seekable() const { return !target_.empty(); }

  void write(std::string_view text) const { file_.write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  descriptor file_;
  std::string target_;
  /// Where the file system has no unnamed files: the hidden name used until `commit`.
  std::string stand_in_;
};

}  // namespace kvtool::io
