#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"

namespace kvtool::io {

/// From the options, then the name, and then the first bytes.
file_format detect_format(input_file& file, const input_options& options);

}  // namespace kvtool::io
