// Rows read from a file in batches, whatever its format.
#pragma once

#include <kvtool/error.hpp>
#include <kvtool/options.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "columns/byte_source.hpp"
#include "io/column_choice.hpp"
#include "io/file/packing.hpp"
#include "io/file/stored_bytes.hpp"

namespace kvtool::io {

/// What was decided about a file, and what has been noticed in it so far.
struct findings {
  file_format format = file_format::raw;
  std::optional<packing> packed = std::nullopt;
  /// Empty if the bytes were kept as they are.
  std::string encoding = {};
  std::optional<char> separator = std::nullopt;
  /// 0 if there is no header.
  std::size_t header_line = 0;
  /// For each field of a text, how numbers in it are written.
  std::vector<number_style> styles = {};
  /// Each names lines that were passed over.
  std::vector<std::string> notes = {};
  /// For each field of a text. Only values are counted.
  std::vector<std::uint64_t> missing_cells = {};
  std::uint64_t skipped_rows = 0;
  /// Where the first of them was, and why it was skipped.
  std::string first_skipped = {};
};

/// A cell does not have the type that the start of its file suggested. The remedy is to open the
/// file again without `may_guess`.
struct wrong_guess : error {
  wrong_guess() : error("a column's type changes part of the way down") {}
};

/// `worker` is below `most_threads()`, and no two threads have the same one at a time.
using row_consumer = std::function<void(std::size_t worker, const batch_view& rows)>;

class source {
 public:
  virtual ~source() = default;

  /// How errors refer to the input.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The requested columns: the keys, then the values.
  [[nodiscard]] const schema& fields() const { return fields_; }
  [[nodiscard]] std::size_t key_count() const { return key_count_; }
  /// Of each field among the file's columns. It is empty for one that is made up of several files.
  [[nodiscard]] const std::vector<std::size_t>& places() const { return places_; }
  [[nodiscard]] const findings& found() const { return found_; }
  /// Whether reading may throw wrong_guess.
  [[nodiscard]] virtual bool is_guessed() const { return false; }
  /// The bytes of the file that are still to be read, if that is known.
  [[nodiscard]] virtual std::optional<std::uint64_t> bytes_left() const = 0;

  /// The next rows: about `most_bytes` of them in memory, and at least one. None at the end.
  virtual batch read(std::size_t most_bytes) = 0;
  /// Lets go of the file until the next read.
  virtual void rest() {}

  [[nodiscard]] virtual bool can_scan() const { return false; }
  /// Parses about `file_bytes` more. Each thread gives its rows to `consume` while they are in its
  /// cache, so they come in no order. Returns false at the end.
  virtual bool scan(std::size_t /*file_bytes*/, const row_consumer& /*consume*/) { return false; }

  // These four are for before the first read.

  /// Changes the type of an inferred or vacant field.
  virtual void read_as(std::size_t index, dtype type) { fields_.at(index).type = type; }
  /// Adds a last field that has the numbers of another as they were typed. That must have a
  /// spelling.
  virtual void add_spelling(std::size_t index);
  /// Keeps only one of several consecutive parts of the rows, or returns false if it cannot.
  virtual bool take_share(share /*part*/) { return false; }
  /// If the file's bytes are the one column as it stands: those, in place of reading them.
  virtual std::optional<detail::stored_column> take_stored() { return std::nullopt; }

  /// Set if the one column is the words or lines of a text, which `read_text` then gives unsplit.
  [[nodiscard]] virtual std::optional<token_options> tokens() const { return std::nullopt; }
  virtual column read_text(std::size_t /*most_bytes*/) { return {}; }

 protected:
  source(std::string name, findings found) : name_(std::move(name)), found_(std::move(found)) {}

  /// Picks the requested ones of the file's columns, and returns their positions: the keys, then
  /// the values. Throws format_error, listing the names, if one is unknown or the choice is not
  /// clear.
  std::vector<std::size_t> choose(const std::vector<std::string>& names,
                                  const column_request& request);
  [[nodiscard]] batch no_rows() const;

  std::string name_;
  findings found_;
  schema fields_;
  std::size_t key_count_ = 0;
  std::vector<std::size_t> places_;
};

/// What becomes of a first or last row that is the sum of the others.
enum class totals_row : std::uint8_t { refuse, skip, keep };

struct text_options {
  bool has_header = true;
  std::optional<std::size_t> header_line = std::nullopt;
  std::optional<char> separator = std::nullopt;
  std::optional<char> decimal_mark = std::nullopt;
  bool has_quotes = true;
  bool skip_missing = false;
  totals_row totals = totals_row::refuse;
  /// What a file that is not UTF-8 is converted from.
  std::optional<std::string> encoding = std::nullopt;
  token_options tokens{token_kind::lines};
  /// From 1: the key is this field of a line, between blanks.
  std::optional<std::size_t> field = std::nullopt;
};

struct column_type {
  std::string name;
  dtype type;
};

struct input_options {
  std::string path;
  /// A second file that holds the values.
  std::string values_path;
  std::optional<file_format> format;
  std::optional<dtype> key_type;
  std::optional<dtype> value_type;
  /// For single columns of a text. They win over the two above.
  std::vector<column_type> column_types;
  column_request columns;
  text_options text;
  /// Unset where the rows may come in the order in which they are stored.
  bool needs_order = true;
  /// Set if nothing is written before the last row is read. Types are then taken from the start of
  /// a text, and damage to a packed file is found only on the way.
  bool may_guess = false;
  /// What reading may take, which bounds the length of a row.
  std::size_t memory_bytes = std::size_t{1} << 30;
  std::string temp_directory = "/tmp";
};

std::unique_ptr<source> open_source(const input_options& options, input_opener& opener);

}  // namespace kvtool::io
