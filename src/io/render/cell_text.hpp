// A string as a cell of each text format.
#pragma once

#include <string>
#include <string_view>

namespace kvtool::io {

/// Whether a reader of CSV or TSV could split, trim or drop the string if it stood bare.
bool needs_quotes(std::string_view text);
/// Whether it would be split.
bool has_csv_marks(std::string_view text);
/// Whether it would be trimmed or dropped.
inline bool has_blank_end(std::string_view text) {
  return text.empty() || text.front() == ' ' || text.back() == ' ';
}
/// Writes at most twice the text and two quotes, and returns the end.
char* print_csv_cell(char* out, std::string_view text);
std::string csv_cell(std::string_view text);

/// Puts an apostrophe before anything that a spreadsheet might take for a formula, number, date,
/// truth value or error.
std::string spreadsheet_text(std::string_view text);

/// Whether JSON allows this spelling of a number.
bool is_json_number(std::string_view text);

/// With its quotes. A string that is not UTF-8 is taken as Latin-1.
std::string json_string(std::string_view text);

}  // namespace kvtool::io
