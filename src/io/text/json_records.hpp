// JSON as records: the objects of an array, or one object a line. nlohmann_json parses each.
#pragma once

#include "io/text/cell_grid.hpp"

namespace kvtool::io {

inline constexpr std::size_t most_json_names = 1024;

/// The bytes before an array's first record, or all of them if it is empty. Throws text_problem.
std::size_t json_array_start(std::string_view sample, bool is_whole);

/// As `record_ends`, in an array after its opening bracket. A record ends with its comma.
std::vector<std::size_t> json_array_ends(std::string_view text, std::size_t step);

// These take whole records, and throw text_problem.

/// Adds the names that `names` lacks, in the order in which they first appear.
void collect_json_names(std::string_view text, json_shape shape, std::vector<std::string>& names);
void split_json(std::string_view& text, const record_shape& shape, cell_grid& grid);

}  // namespace kvtool::io
