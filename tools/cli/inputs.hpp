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
  /// One column alone is called `key`, unless it `keeps_name`.
  explicit key_columns(io::schema parts, bool keeps_name = false);

  /// As the output names them.
  [[nodiscard]] const io::schema& fields() const { return parts_; }
  [[nodiscard]] dtype type() const { return is_compound() ? dtype::str : parts_.front().type; }
  [[nodiscard]] bool is_compound() const { return parts_.size() > 1; }
  /// The parts of a compound key.
  [[nodiscard]] io::batch unpack(column_view keys) const;
  /// One key, for a message.
  [[nodiscard]] std::string describe(column_view key) const;

 private:
  io::schema parts_;
};

/// Each kind may include keys of the kinds before it.
enum class key_bytes : std::uint8_t { ascii, utf8, other };

class input {
 public:
  explicit input(std::unique_ptr<io::source> opened);

  [[nodiscard]] io::source& source() const { return *source_; }
  [[nodiscard]] std::size_t key_parts() const { return source_->key_count(); }
  /// The types that reading gives, before any packing: of the key's parts, and then of the values.
  [[nodiscard]] const std::vector<dtype>& types() const { return types_; }
  [[nodiscard]] std::vector<dtype> value_types() const {
    return {types_.begin() + key_parts(), types_.end()};
  }
  void convert_to(std::size_t index, dtype type);
  /// NumPy's NaT is the least i64, and would be computed with as one.
  void refuse_missing_times() { refuses_missing_times_ = true; }

  // These are as a source's, but give the key as one column.

  io::batch read(std::size_t most_bytes);
  bool scan(std::size_t file_bytes, const io::row_consumer& consume);

  /// From now on, notes whether keys are UTF-8.
  void watch_encoding() { watching_ = true; }
  /// The same for text that was read from the source itself. Any thread may call it.
  void notice(std::string_view key_text) const;
  [[nodiscard]] key_bytes seen() const { return *seen_; }

 private:
  /// Brings `rows` into the form in which they are read. `made` holds any columns that this takes.
  void prepare(io::batch_view& rows, io::batch& made) const;

  std::unique_ptr<io::source> source_;
  bool refuses_missing_times_ = false;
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
io::schema unify_keys(std::span<input> inputs);
/// The same for the values of inputs that are to be added up. Returns the first's, with those
/// types.
io::schema unify_values(std::span<input> inputs);
/// Makes a column text in all inputs if it is in any, and checks that any times have one unit.
void unify_kind(std::span<input> inputs, std::size_t index);

/// Says so, if keys that look the same could differ between inputs only in their encoding.
std::optional<std::string> encoding_conflict(std::span<const input> inputs, stream::peers& team);
/// The same as an error.
void require_one_encoding(std::span<const input> inputs, stream::peers& team);

}  // namespace kvtool::cli
