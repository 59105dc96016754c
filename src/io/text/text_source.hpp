// Sources for words, lines, CSV, TSV and JSON.
#pragma once

#include "io/file/text_stream.hpp"
#include "io/text/table_layout.hpp"

namespace kvtool::io {

/// `format` is lines, csv or tsv.
std::unique_ptr<source> open_text(input_file file, file_format format,
                                  const input_options& options);

/// For a text whose layout is known.
std::unique_ptr<source> open_records(text_stream stream, table_layout layout,
                                     const input_options& options);

/// An array of flat objects that all have the same names.
std::unique_ptr<source> open_json(input_file file, const input_options& options);

}  // namespace kvtool::io
