// The chosen columns of a block of text: surveying their cells, and parsing them.
#pragma once

#include "io/schema.hpp"
#include "io/text/cell_types.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

struct text_column {
  /// Its place among a record's cells.
  std::size_t index;
  std::string name;
  dtype type = dtype::str;
  char decimal_mark = '.';
};

struct parsed_rows {
  batch columns;
  std::uint64_t skipped = 0;
};

/// These throw text_problem. `text` is whole records.
struct text_columns {
  [[nodiscard]] std::vector<cell_survey> survey(std::string_view text) const;
  [[nodiscard]] parsed_rows parse(std::string_view text) const;

  text_syntax syntax;
  /// The cells of a record.
  std::size_t width = 1;
  std::vector<text_column> chosen;
  /// Leave out rows with a bad or missing number.
  bool skip_missing = false;
};

}  // namespace kvtool::io
