// The columns of a file, and a batch of its rows.
#pragma once

#include <kvtool/column.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text_escape.hpp"
#include "columns/batch.hpp"
#include "os/descriptor.hpp"

namespace kvtool::io {

using detail::batch;
using detail::batch_view;
using detail::descriptor;
using detail::printable;
using detail::quote;
using detail::view_of;

enum class file_format : std::uint8_t { npy, raw, csv, tsv, json, lines, table };

/// What a file's extension says, in any letter case.
std::optional<file_format> format_of_path(const std::string& path);

struct field {
  std::string name;
  dtype type;
  /// The type was worked out from text, which could be read as another.
  bool inferred = false;
  /// Strings that came as NumPy's bytes and not as text, and are written so again.
  bool binary = false;
};

using schema = std::vector<field>;

/// One of `count` consecutive parts of about equal size.
struct share {
  [[nodiscard]] std::uint64_t first_of(std::uint64_t total) const {
    return total / count * index + total % count * index / count;
  }
  [[nodiscard]] std::uint64_t end_of(std::uint64_t total) const {
    return share{index + 1, count}.first_of(total);
  }

  std::size_t index = 0;
  std::size_t count = 1;
};

std::string lower_case(std::string text);

/// Which of a file's columns a command wants.
struct column_request {
  enum class kind : std::uint8_t { keys, keys_and_value, value, everything };

  kind wanted = kind::keys;
  /// Names, or numbers from 1. Empty where the file leaves no doubt.
  std::vector<std::string> keys;
  std::string value;
  /// The key, if none is given and the file has several columns.
  std::string usual_key = {};
};

/// The positions in `names` of the requested columns: the keys, then the value.
/// Throws format_error, listing the names, if one is unknown or the choice is not clear.
std::vector<std::size_t> choose_columns(const std::string& file,
                                        const std::vector<std::string>& names,
                                        const column_request& request);

}  // namespace kvtool::io
