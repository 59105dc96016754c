// A command's inputs, with their keys brought to one type and a compound key packed into one
// column.
#pragma once

#include <atomic>

#include "cli/arguments.hpp"
#include "cli/key_columns.hpp"

namespace kvtool::cli {

using wanted = io::column_request::kind;

/// Each kind may include keys of the kinds before it.
enum class key_bytes : std::uint8_t { ascii, utf8, other };

class input {
 public:
  explicit input(std::unique_ptr<io::source> opened);

  [[nodiscard]] io::source& source() const { return *source_; }
  [[nodiscard]] const std::string& name() const { return source_->name(); }
  /// As the file has it: a part of the key, or after those a value.
  [[nodiscard]] const io::field& field(std::size_t index) const { return source_->fields()[index]; }
  [[nodiscard]] std::size_t key_parts() const { return source_->key_count(); }
  /// The types that reading gives, before any packing: of the key's parts, and then of the values.
  [[nodiscard]] const std::vector<dtype>& types() const { return types_; }
  [[nodiscard]] std::vector<dtype> value_types() const {
    return {types_.begin() + key_parts(), types_.end()};
  }
  void convert_to(std::size_t index, dtype type);
  /// Adds a last value column with the numbers of another as they were typed. Returns its place
  /// among the values.
  std::size_t add_spelling(std::size_t index);
  void encode_as(const key_columns& keys) { keys_ = keys; }
  /// Its missing keys will equal no other input's.
  void keep_missing_keys_apart() { missing_mark_ = 2; }
  /// NumPy's NaT is the least i64, and would be computed with as one.
  void refuse_nat_in(std::size_t index) { refuses_nat_.at(index) = true; }

  // These are as a source's, but give the key as one column.

  io::batch read(std::size_t most_bytes);
  bool scan(std::size_t file_bytes, const io::row_consumer& consume);

  /// From now on, notes whether keys are UTF-8.
  void watch_encoding() { watching_ = true; }
  /// The same for text that was read from the source itself. Any thread may call it.
  void notice(std::string_view key_text) const;
  [[nodiscard]] key_bytes seen() const { return seen_->bytes; }
  /// Whether a key is NaT where the second release put those, before the other times.
  [[nodiscard]] bool has_early_nat() const { return seen_->early_nat; }

 private:
  /// One thread may be reading ahead while another asks.
  struct sightings {
    std::atomic<key_bytes> bytes = key_bytes::ascii;
    std::atomic<bool> early_nat = false;
  };

  /// Brings `rows` into the form in which they are read. `made` holds any columns that this takes.
  void prepare(io::batch_view& rows, io::batch& made) const;

  std::unique_ptr<io::source> source_;
  std::vector<dtype> types_;
  std::vector<bool> refuses_nat_;
  key_columns keys_;
  std::uint8_t missing_mark_ = 1;
  bool watching_ = false;
  std::unique_ptr<sightings> seen_ = std::make_unique<sightings>();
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
/// Makes a column text in all inputs if it is in any, and checks that it has one unit of time or
/// one currency.
void unify_kind(std::span<input> inputs, std::size_t index);

/// Throws if keys that look the same could differ between inputs only in their encoding.
void require_one_encoding(std::span<const input> inputs, stream::peers& team);

}  // namespace kvtool::cli
