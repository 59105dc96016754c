// Text that is not UTF-8. iconv does every conversion.
#pragma once

#include <optional>
#include <string>

#include "io/file/coder.hpp"

namespace kvtool::io {

/// What `--encoding` is given to keep a file's bytes as they are.
inline constexpr std::string_view unconverted = "bytes";
inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

inline std::string_view without_mark(std::string_view start) {
  return start.substr(start.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

/// "UTF-16LE" and so on, if `start` has that byte order mark or is plainly such text without one.
std::optional<std::string> wide_encoding_of(std::string_view start);

bool is_known_encoding(const std::string& name);

/// Converts to UTF-8. As on the web, Latin-1 means Windows-1252. A `separator` beyond ASCII becomes
/// `converted_separator`, since it must stay one byte.
coder make_converter(const std::string& encoding, char separator = ',');

std::string to_utf8(std::string_view text, const std::string& encoding);
/// `text` as UTF-8: itself if it is that already, and otherwise read as Latin-1.
std::string repaired(std::string_view text);

}  // namespace kvtool::io
