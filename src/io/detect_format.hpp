#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"

namespace kvtool::io {

/// Decides a file's packing, format and encoding: from the options, then the name, and then the
/// first bytes. Afterwards `file` gives the unpacked bytes, and text as UTF-8 if it was converted.
findings detect_format(input_file& file, const input_options& options);

}  // namespace kvtool::io
