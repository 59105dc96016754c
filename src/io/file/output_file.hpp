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
  /// Writes straight to a file that is open already.
  explicit output_file(descriptor file) : file_(std::move(file)) {}
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  [[nodiscard]] const descriptor& file() const { return file_; }
  [[nodiscard]] bool is_terminal() const { return is_terminal_; }
  /// mpirun gives each rank a terminal of its own making. What counts is where that leads.
  void look_through_launcher();
  /// Whether what was written can be rewritten, with `file().write_at`.
  [[nodiscard]] bool is_seekable() const { return !target_.empty(); }

  void write(std::string_view text) const { file_.write(std::as_bytes(std::span(text))); }
  /// Names a seekable file, for other processes to `write_part` to before `commit`.
  const std::string& hidden_path();
  void commit();

 private:
  [[nodiscard]] bool link_as(const std::string& name) const;

  descriptor file_;
  bool is_terminal_ = false;
  std::string target_;
  /// Where the file system has no unnamed files: the hidden name used until `commit`.
  std::string stand_in_;
};

/// Copies `part` into the file at `hidden_path`, from `offset` on. Errors call the file `name`.
void write_part(const std::string& hidden_path, const std::string& name, std::uint64_t offset,
                const descriptor& part);

}  // namespace kvtool::io
