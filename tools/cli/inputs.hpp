// A command's inputs, with their keys brought to one type and a compound key packed into one
// column.
#pragma once

#include <atomic>

#include "cli/arguments.hpp"

namespace kvtool::cli {

using wanted = io::column_request::kind;

/// How the key that the commands work with stands to the columns of a file.
class key_columns {
 public:
  key_columns() = default;
  explicit key_columns(io::schema parts);

  /// As the output names them.
  [[nodiscard]] const io::schema& fields() const { return parts_; }
  [[nodiscard]] dtype type() const { return is_compound() ? dtype::str : parts_.front().type; }
  [[nodiscard]] bool is_compound() const { return parts_.size() > 1; }
  /// The parts of a compound key.
  [[nodiscard]] io::batch unpack(column_view keys) const;

 private:
  io::schema parts_;
};

/// Each kind may include keys of the kinds before it.
enum class key_bytes : std::uint8_t { ascii, utf8, other };

class input {
 public:
  input(const io::input_options& options, std::unique_ptr<io::source> opened);

  [[nodiscard]] io::source& source() const { return *source_; }
  [[nodiscard]] std::size_t key_parts() const { return types_.size() - (has_values_ ? 1 : 0); }
  [[nodiscard]] bool has_values() const { return has_values_; }
  /// The types that `read` gives, before any packing.
  [[nodiscard]] const std::vector<dtype>& types() const { return types_; }
  void convert_to(std::size_t index, dtype type);

  /// The next rows, as `source::read`. There are no values unless they were asked for.
  column_table read(std::size_t most_bytes);

  /// From now on, notes whether keys are UTF-8.
  void watch_encoding() { watching_ = true; }
  [[nodiscard]] key_bytes seen() const { return *seen_; }

 private:
  std::unique_ptr<io::source> source_;
  bool has_values_;
  std::vector<dtype> types_;
  bool watching_ = false;
  // One thread may be reading ahead while another asks.
  std::unique_ptr<std::atomic<key_bytes>> seen_ = std::make_unique<std::atomic<key_bytes>>();
};

/// Calls `read`, and returns how far that moved through the file.
template <class Read>
std::uint64_t bytes_taken(const io::source& from, Read read) {
  const std::uint64_t before = from.bytes_left().value_or(0);
  read();
  return before - from.bytes_left().value_or(0);
}

/// Gives all inputs key types in which they compare exactly. Throws if there are none.
key_columns unify_keys(std::span<input> inputs);
/// The same for the values of inputs that are to be added up.
void unify_values(std::span<input> inputs);

/// Throws if keys that look the same could differ between inputs only in their encoding.
void require_one_encoding(std::span<const input> inputs, stream::peers& team);

}  // namespace kvtool::cli
