// Well-known formats that kvtool neither reads nor writes, so that it can say so.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kvtool::io {

/// Such as "an HDF5 file", if a file's first bytes say so.
std::optional<std::string_view> foreign_format_of_start(std::string_view start);

/// Whether people would take a file of this name to have such a format.
bool has_foreign_extension(const std::string& path);

}  // namespace kvtool::io
