// Knowing kvtool's own CSV when it comes back through a pipe, where a header could pass for a key.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kvtool::io {

/// Whether the first line is one that kvtool writes above a key of one column.
bool has_own_header(std::string_view start);

/// Whether these are names that kvtool gives its results: `key` first, or one such as `n_sum` last.
bool are_own_names(const std::vector<std::string>& names);

/// Whether this is how kvtool writes nothing but keys: every name is in quotes, and no cell below
/// has any that it could do without.
bool has_marked_header(std::string_view start);

/// The bytes of a bare `key` above lines of numbers, or 0.
std::size_t numbers_header_bytes(std::string_view start);

}  // namespace kvtool::io
