#include "io/text/records.hpp"

#include <algorithm>

#include "columns/token_scanner.hpp"

namespace kvtool::io {
namespace {

bool is_blank(char c, const text_syntax& syntax) {
  return (c == ' ' || c == '\t' || c == '\r') && c != syntax.separator && c != syntax.newline;
}

/// The quote that closes the cell opened at `open`.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  std::size_t at = text.find('"', open + 1);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

bool opens_cell(std::string_view text, std::size_t at, const text_syntax& syntax) {
  while (at != 0 && is_blank(text[at - 1], syntax)) --at;
  return at == 0 || text[at - 1] == syntax.separator || text[at - 1] == syntax.newline;
}

}  // namespace

std::string_view cell::text(std::string& scratch) const {
  if (!is_quoted() || raw.find('"') == npos) return raw;
  scratch.clear();
  for (std::size_t i = 0; i < raw.size(); i += raw[i] == '"' ? 2 : 1) scratch += raw[i];
  return scratch;
}

std::optional<char> declared_separator(std::string_view start) {
  return start.starts_with("sep=") && start.find_first_of("\r\n") == 5 ? std::optional(start[4])
                                                                       : std::nullopt;
}

bool record_reader::next() {
  while (next_ != end_) {
    start_ = next_;
    cells_.clear();
    if (syntax_.tokens) {
      read_token();
      if (syntax_.tokens == token_kind::lines || !cells_.front().is_blank()) return true;
    } else {
      read_row();
      if (!std::ranges::all_of(cells_, &cell::is_blank)) return true;
    }
  }
  return false;
}

void record_reader::read_token() {
  const token_kind kind = *syntax_.tokens;
  const char* last =
      std::find_if(start_, end_, [kind](char c) { return detail::ends_token(c, kind); });
  next_ = last == end_ ? last : last + 1;
  if (last != start_ && last != end_ && last[-1] == '\r') --last;
  cells_.push_back({{start_, last}});
}

void record_reader::read_row() {
  do {
    if (cells_.size() == most_cells)
      throw text_problem(start_, "the row has more than " + std::to_string(most_cells) +
                                     " cells, which is the limit");
    skip_blanks();
    if (syntax_.has_quotes && next_ != end_ && *next_ == '"') {
      cells_.push_back(read_quoted());
      continue;
    }
    const char* first = next_;
    const char* last = std::find_if(first, end_, [syntax = syntax_](char c) {
      return c == syntax.separator || c == syntax.newline;
    });
    next_ = last;
    while (last != first && is_blank(last[-1], syntax_)) --last;
    cells_.push_back({{first, last}});
  } while (passes_separator());
}

bool record_reader::passes_separator() {
  if (next_ == end_) return false;
  return *next_++ == syntax_.separator;
}

cell record_reader::read_quoted() {
  const std::string_view rest(next_, end_);
  const std::size_t close = closing_quote(rest, 0);
  const auto problem = [&](const char* what) {
    return text_problem(rest.data(),
                        "the quoted cell in column " + std::to_string(cells_.size() + 1) + what);
  };
  if (close == npos) throw problem(" is never closed; add its closing quote, or give --no-quotes");
  next_ += close + 1;
  skip_blanks();
  if (next_ != end_ && *next_ != syntax_.separator && *next_ != syntax_.newline)
    throw problem(
        " has text after its closing quote; double each quote inside it, or give --no-quotes");
  return {rest.substr(1, close - 1), cell_kind::quoted};
}

void record_reader::skip_blanks() {
  while (next_ != end_ && is_blank(*next_, syntax_)) ++next_;
}

std::vector<std::size_t> record_ends(std::string_view text, const text_syntax& syntax,
                                     std::size_t step) {
  const std::string_view enders =
      syntax.tokens == token_kind::words ? " \t\n\v\f\r" : std::string_view(&syntax.newline, 1);
  std::vector<std::size_t> ends;
  std::size_t last_end = 0;
  // Each turn takes a stretch without quotes, and then the quote or quoted cell after it.
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t quote = !syntax.is_csv() || !syntax.has_quotes ? npos : text.find('"', first);
    const std::string_view plain = text.substr(0, quote);
    if (const std::size_t found = plain.substr(first).find_last_of(enders); found != npos)
      last_end = first + found + 1;
    for (std::size_t due = 0;
         (due = std::max(first, (ends.empty() ? 0 : ends.back()) + step)) < last_end;)
      ends.push_back(plain.find_first_of(enders, due) + 1);
    const std::size_t close =
        quote != npos && opens_cell(text, quote, syntax) ? closing_quote(text, quote) : quote;
    if (close == npos) break;
    first = close + 1;
  }
  if (last_end > (ends.empty() ? 0 : ends.back())) ends.push_back(last_end);
  return ends;
}

}  // namespace kvtool::io
