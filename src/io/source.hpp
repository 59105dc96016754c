// Rows read from a file in batches, whatever its format.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/schema.hpp"

namespace kvtool::io {

class source {
 public:
  virtual ~source() = default;

  /// How errors refer to the input.
  [[nodiscard]] virtual const std::string& name() const = 0;
  /// The requested columns: the keys, then the value.
  [[nodiscard]] virtual const schema& fields() const = 0;
  /// The next rows, from about `most_bytes` of the file and at least one. None at the end.
  virtual batch read(std::size_t most_bytes) = 0;
};

struct input_options {
  std::string path;
  /// A second file that holds the values.
  std::string values_path;
  std::optional<file_format> format;
  std::optional<dtype> key_type;
  std::optional<dtype> value_type;
  column_request columns;
};

std::unique_ptr<source> open_source(const input_options& options);

/// All the rows that are left.
batch read_all(source& input);

}  // namespace kvtool::io
