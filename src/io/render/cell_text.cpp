#include "io/render/cell_text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text_escape.hpp"
#include "columns/token_scanner.hpp"

namespace kvtool::io {

bool needs_quotes(std::string_view text) {
  if (text.empty() || text.front() == ' ' || text.back() == ' ') return true;
  using detail::bytes_between;
  const detail::char_buffer chars{text.data(), text.size()};
  std::uint64_t found = 0;
  // The last word overlaps the one before it, which is faster than a short one.
  for (std::size_t at = 0; at < text.size(); at += 8) {
    const std::uint64_t word = chars.word_at(text.size() < 8 ? 0 : std::min(at, text.size() - 8));
    found |= bytes_between(word, '\t', '\r') | bytes_between(word, '"', '"') |
             bytes_between(word, ',', ',') | bytes_between(word, ';', ';');
  }
  return found != 0;
}

char* print_csv_cell(char* out, std::string_view text) {
  if (!needs_quotes(text)) return std::copy(text.begin(), text.end(), out);
  *out++ = '"';
  for (const char c : text) {
    *out++ = c;
    if (c == '"') *out++ = c;
  }
  *out++ = '"';
  return out;
}

std::string csv_cell(std::string_view text) {
  std::string cell(2 * text.size() + 2, '\0');
  cell.resize(print_csv_cell(cell.data(), text) - cell.data());
  return cell;
}

std::string spreadsheet_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool active =
      first != std::string_view::npos &&
      std::string_view("=+-@\t\r\n'.$(0123456789").find(text[first]) != std::string_view::npos;
  return (active ? "'" : "") + std::string(text);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(detail::repaired(text)).dump();
}

}  // namespace kvtool::io
