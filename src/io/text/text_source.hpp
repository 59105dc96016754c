// The source for words, lines, CSV, TSV and JSON.
#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"

namespace kvtool::io {

std::unique_ptr<source> open_text(input_file file, findings found, const input_options& options);

}  // namespace kvtool::io
