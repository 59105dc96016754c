// Working out a CSV file's separator and header from its first lines.
#pragma once

#include "io/source.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

struct table_layout {
  text_syntax syntax;
  /// The columns' names, or their numbers if there is no header. None if the text is blank.
  std::vector<std::string> names;
  /// The bytes before the first record of data.
  std::size_t header_bytes = 0;
  /// The header's line if a title was found above it, and otherwise 0.
  std::size_t line_below_title = 0;
};

/// `sample` is the text's first `most_header_bytes`, or all of it if it is shorter.
/// Throws text_problem where the answer is in doubt.
table_layout find_layout(std::string_view sample, char usual_separator,
                         const input_options& options);

}  // namespace kvtool::io
