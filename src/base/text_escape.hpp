// UTF-8, and making users' bytes safe to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kvtool::detail {

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t utf8_length(std::string_view text);
char32_t code_point(std::string_view character);
void append_utf8(std::string& text, char32_t point);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Writes control characters, text-direction controls and bytes that are not UTF-8 as \n, \t, \r or
/// \xNN, so that a terminal shows them and does not obey them.
std::string printable(std::string_view text);

/// `text` in quotes for an error message, cut short if it is long.
std::string quote(std::string_view text);

}  // namespace kvtool::detail
