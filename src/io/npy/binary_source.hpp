// Sources for raw and .npy files.
#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"

namespace kvtool::io {

std::unique_ptr<source> open_raw(input_file file, findings found, const input_options& options);
std::unique_ptr<source> open_npy(input_file file, findings found, const input_options& options);

}  // namespace kvtool::io
