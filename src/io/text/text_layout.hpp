// Working out from a text's first MiB how its records are written, and where they begin.
#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

struct text_layout {
  text_syntax syntax;
  /// The columns' names, or their numbers if there is no header. None for JSON, or a blank text.
  std::vector<std::string> names = {};
  /// The header's cells as they stand in the text, if it has one.
  std::vector<std::string> header = {};
  /// The bytes before the first record of data, and the line that it is on.
  std::size_t header_bytes = 0;
  std::uint64_t first_line = 1;
  /// These are for what kvtool wrote itself.
  bool is_all_keys = false;
  bool has_string_keys = false;
};

/// Adds what it decides to `found`. Throws format_error where there is no safe answer.
text_layout find_layout(input_file& file, const input_options& options, findings& found);

}  // namespace kvtool::io
