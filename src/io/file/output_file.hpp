// Output that appears whole or not at all.
#pragma once

#include <string>
#include <string_view>

#include "io/file/packing.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

/// A regular file is written without a name, and takes its name in `commit`. Until then an existing
/// file is untouched, and a crash leaves nothing behind. Pipes and devices are written directly.
class output_file {
 public:
  /// An empty path or "-" is standard output. A name such as x.gz is packed as it is written.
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
  [[nodiscard]] bool is_regular_file() const { return !target_.empty(); }
  [[nodiscard]] bool is_packed() const { return packer_ != nullptr; }
  /// Whether what was written can be rewritten, with `file().write_at`.
  [[nodiscard]] bool is_seekable() const { return is_regular_file() && !is_packed(); }

  void write(std::string_view bytes) const;
  /// Names a seekable file, for other processes to `write_part` to before `commit`.
  const std::string& hidden_path();
  void commit();

 private:
  void pack_block(bool is_last) const;
  [[nodiscard]] bool link_as(const std::string& name) const;

  descriptor file_;
  coder packer_;
  /// The packer gets blocks of one size, so that its bytes depend on the content alone.
  mutable std::string unpacked_;
  bool is_terminal_ = false;
  std::string target_;
  /// Where the file system has no unnamed files: the hidden name used until `commit`.
  std::string stand_in_;
};

/// Network file systems send what was written, and report a failure, when a descriptor is closed.
void require_stored(const descriptor& file);

/// Copies `part` into the file at `hidden_path`, from `offset` on. Errors call the file `name`.
void write_part(const std::string& hidden_path, const std::string& name, std::uint64_t offset,
                const descriptor& part);

}  // namespace kvtool::io
