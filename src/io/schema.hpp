// The columns of a file, and a batch of its rows.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kvtool::io {

enum class file_format : std::uint8_t { npy, raw, csv, tsv, json, lines, table };

/// What a file's extension says, in any letter case.
std::optional<file_format> format_of_path(const std::string& path);

struct field {
  std::string name;
  dtype type;
};

using schema = std::vector<field>;
/// One column per field, all of one length.
using batch = std::vector<column>;
using batch_view = std::vector<column_view>;

inline batch_view view_of(const batch& columns) { return {columns.begin(), columns.end()}; }

/// Which of a file's columns a command wants.
struct column_request {
  enum class kind : std::uint8_t { keys, keys_and_value, everything };

  kind wanted = kind::keys;
  /// Names, or numbers from 1. Empty where the file leaves no doubt.
  std::vector<std::string> keys;
  std::string value;
};

/// The positions in `names` of the requested columns: the keys, then the value.
/// Throws format_error, listing the names, if one is unknown or the choice is not clear.
std::vector<std::size_t> choose_columns(const std::string& file,
                                        const std::vector<std::string>& names,
                                        const column_request& request);

}  // namespace kvtool::io
