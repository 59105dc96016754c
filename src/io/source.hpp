// Rows read from a file in batches, whatever its format.
#pragma once

#include <kvtool/options.hpp>

#include <memory>
#include <optional>
#include <string>

#include "columns/byte_source.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

/// What a source has passed over.
struct omissions {
  /// The header's line, if there was a title above it.
  std::size_t line_below_title = 0;
  std::uint64_t rows_without_number = 0;
};

class source {
 public:
  virtual ~source() = default;

  /// How errors refer to the input.
  [[nodiscard]] virtual const std::string& name() const = 0;
  /// The requested columns: the keys, then the value.
  [[nodiscard]] virtual const schema& fields() const = 0;
  /// The bytes of the file that are still to be read, if that is known.
  [[nodiscard]] virtual std::optional<std::uint64_t> bytes_left() const = 0;
  /// The next rows: about `most_bytes` of them in memory, and at least one. None at the end.
  virtual batch read(std::size_t most_bytes) = 0;
  [[nodiscard]] virtual omissions left_out() const { return {}; }

  // These three are for before the first read.

  /// Changes the type of an inferred field.
  virtual void read_as(std::size_t /*index*/, dtype /*type*/) {}
  /// Keeps only one of several consecutive parts of the rows, or returns false if it cannot.
  virtual bool take_share(share /*part*/) { return false; }
  /// If the file's bytes are the one column as it stands: those, in place of reading them.
  virtual std::optional<detail::stored_column> take_stored() { return std::nullopt; }

  /// Set if the one column is the words or lines of a text, which `read_text` then gives unsplit.
  [[nodiscard]] virtual std::optional<token_options> tokens() const { return std::nullopt; }
  virtual column read_text(std::size_t /*most_bytes*/) { return {}; }
};

/// What a file that is not UTF-8 is: bytes to be kept as they are, or Latin-1 to be converted.
enum class text_encoding : std::uint8_t { bytes, latin1 };

struct text_options {
  bool has_header = true;
  std::optional<std::size_t> header_line = std::nullopt;
  std::optional<char> separator = std::nullopt;
  std::optional<char> decimal_mark = std::nullopt;
  bool skip_missing = false;
  std::optional<text_encoding> encoding = std::nullopt;
  token_options tokens{token_kind::lines};
};

struct input_options {
  std::string path;
  /// A second file that holds the values.
  std::string values_path;
  std::optional<file_format> format;
  std::optional<dtype> key_type;
  std::optional<dtype> value_type;
  column_request columns;
  text_options text;
  /// Unset where the rows may come in the order in which they are stored.
  bool needs_order = true;
  std::string temp_directory = "/tmp";
};

std::unique_ptr<source> open_source(const input_options& options);

}  // namespace kvtool::io
