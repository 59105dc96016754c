#include "io/render/cell_text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/text_escape.hpp"
#include "io/file/encoding.hpp"
#include "io/schema.hpp"

namespace kvtool::io {
namespace {

/// Such as MARCH1, Jan 5 and sept-2.
bool starts_as_date(const std::string& lower) {
  constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string_view word =
      std::string_view(lower).substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  const std::size_t next = lower.find_first_not_of(" -/.,", word.size());
  return word.size() >= 3 && next != std::string::npos && lower[next] >= '0' &&
         lower[next] <= '9' && std::ranges::any_of(months, [&](std::string_view month) {
           return month.starts_with(word);
         });
}

}  // namespace

bool has_csv_marks(std::string_view text) {
  // Without an early return, the compiler tests a vector of bytes at a time.
  std::uint8_t found = 0;
  for (const char c : text)
    found |= static_cast<int>(c >= '\t' && c <= '\r') | static_cast<int>(c == '"') |
             static_cast<int>(c == ',') | static_cast<int>(c == ';');
  return found != 0;
}

bool needs_quotes(std::string_view text) { return has_blank_end(text) || has_csv_marks(text); }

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
  const std::string_view bare = trimmed(text, " ");
  const std::string lower = lower_case(std::string(bare));
  // Signs of currencies, the full-width forms of U+FF01 to U+FF3F, and the wide and true minus.
  constexpr std::array<std::string_view, 7> wide_starts{
      "£", "¥", "\xE2\x82", "\xEF\xBC", "\xEF\xBF", "\u2212", "\u3000"};
  const bool active =
      !bare.empty() &&
      (std::string_view("=+-@\t\r\n'.,$(#%0123456789").find(bare.front()) !=
           std::string_view::npos ||
       std::ranges::any_of(wide_starts,
                           [&](std::string_view start) { return bare.starts_with(start); }) ||
       lower == "true" || lower == "false" || starts_as_date(lower));
  return (active ? "'" : "") + std::string(text);
}

bool is_json_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789+-.eE") == std::string_view::npos &&
         nlohmann::json::accept(text);
}

std::string json_string(std::string_view text) { return nlohmann::json(repaired(text)).dump(); }

}  // namespace kvtool::io
