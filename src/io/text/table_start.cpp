#include "io/text/table_start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "io/file/encoding.hpp"
#include "io/text/own_output.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t sampled_rows = 200;

std::size_t extent_of(const std::vector<cell>& cells) {
  return std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&cell::is_blank)).base() -
         cells.begin();
}

enum class figure : std::uint8_t { none, amount, date_or_time };

figure figure_in(const cell& found) {
  const std::string_view text = trimmed(found.raw);
  if (!has_no_number(text)) return figure::amount;
  return text.find_first_of("0123456789") == 0 &&
                 text.find_first_not_of("0123456789-/.:+ TZ") == npos
             ? figure::date_or_time
             : figure::none;
}

bool is_figure(const cell& found) { return figure_in(found) != figure::none; }

bool stands_for_no_figure(const cell& found) {
  constexpr std::array<std::string_view, 9> words{"",     "na",  "n/a", "#n/a", "null",
                                                  "none", "\\n", "-",   "?"};
  return found.raw.size() <= 4 &&
         std::ranges::find(words, lower_case(std::string(found.raw))) != words.end();
}

/// Whether most of the rows that have anything in this column have a figure there, of any kind
/// unless one is given.
bool holds_figures(std::span<const sampled_row> rows, std::size_t column,
                   std::optional<figure> only = std::nullopt) {
  std::size_t figures = 0;
  std::size_t others = 0;
  for (const sampled_row& row : rows.first(std::min<std::size_t>(rows.size(), 20))) {
    if (column < row.cells.size() && !stands_for_no_figure(row.cells[column]))
      ++((only ? figure_in(row.cells[column]) == only : is_figure(row.cells[column])) ? figures
                                                                                      : others);
  }
  return figures > others;
}

/// The kinds of character in a cell, in order: 0 for digits, a for letters, and its punctuation.
/// Addresses of mail or the web vary in all but what marks them.
std::string pattern_of(std::string_view text) {
  for (const std::string_view mark : {"://", "@"}) {
    if (text.find(mark) != npos) return std::string(mark);
  }
  std::string kinds;
  for (const char c : text) {
    const char form = c >= '0' && c <= '9'                      ? '0'
                      : c != '_' && std::ispunct(c & 0xFF) != 0 ? c
                                                                : 'a';
    if (kinds.find(form) == npos) kinds += form;
  }
  std::ranges::sort(kinds);
  return kinds;
}

/// The number of one of the row's columns names nothing.
bool has_names(const std::vector<cell>& cells, const std::vector<std::string>& wanted) {
  bool any = false;
  std::string scratch;
  for (const std::string& name : wanted) {
    if (column_number(name) - 1 < cells.size()) continue;
    const bool found = std::ranges::any_of(cells, [&](const cell& each) {
      return each.raw.size() <= 2 * name.size() && 3 * each.raw.size() >= name.size() &&
             lower_case(repaired(each.text(scratch))) == lower_case(name);
    });
    if (!found) return false;
    any = true;
  }
  return any;
}

template <class Outlines>
std::size_t commonest_extent(const Outlines& outlines) {
  std::map<std::size_t, std::size_t> votes;
  std::size_t width = 0;
  for (const auto& each : outlines) {
    if (++votes[each.extent] > votes[width]) width = each.extent;
  }
  return width;
}

}  // namespace

std::size_t sampled_row::extent() const { return extent_of(cells); }

std::vector<std::string> sampled_row::names() const {
  std::vector<std::string> all;
  all.reserve(cells.size());
  std::string scratch;
  for (const cell& each : cells) all.push_back(repaired(each.text(scratch)));
  return all;
}

table_start::table_start(std::string_view text, bool is_whole, const text_syntax& tried,
                         const input_options& options)
    : syntax(tried), text_(text) {
  const bool has_header = options.text.has_header;
  if (!is_whole) {
    const auto ends = record_ends(text, syntax, text.size());
    if (ends.empty() && has_header) {
      problem_.emplace(
          text.data(),
          fmt::format("the header is longer than the limit of {} MiB; check that this is CSV",
                      most_header_bytes >> 20));
      return;
    }
    if (!ends.empty()) text_ = text.substr(0, ends.back());
  }
  sample_from(text.data());
  if (options.text.header_line || (has_header && find_named(options.columns.names()))) return;
  pass_comments(has_header);
  if (has_header && !rows.empty() && (rows[0].cells.size() != 1 || rows[0].cells[0].raw != "key"))
    pass_title();
}

void table_start::sample_from(const char* start) {
  has_title = has_title || (!rows.empty() && start > rows.front().start);
  rows.clear();
  problem_.reset();
  record_reader reader(text_, syntax);
  try {
    for (reader.seek(start); rows.size() < sampled_rows && reader.next();)
      rows.push_back({reader.cells(), reader.record_start(), reader.record_end()});
  } catch (const text_problem& problem) {
    problem_ = problem;
  }
}

bool table_start::find_named(const std::vector<std::string>& wanted) {
  const auto is_position = [](const std::string& name) { return column_number(name) - 1 < 99; };
  // A small number is looked for as a name only in the first row.
  const bool only_first = std::ranges::all_of(wanted, is_position);
  record_reader reader(text_, syntax);
  for (bool is_first = true; is_first || !only_first; is_first = false) {
    try {
      if (!reader.next()) break;
    } catch (const text_problem& problem) {
      // A title need not be well-formed CSV.
      const std::size_t end = text_.find(syntax.newline, problem.where - text_.data());
      if (end == npos || reader.record_start() != problem.where) break;
      reader.seek(text_.data() + end + 1);
      continue;
    }
    if (!has_names(reader.cells(), wanted) || (only_first && reader.cells().size() == 1)) continue;
    sample_from(reader.record_start());
    has_title = !is_first;
    return by_name_ = true;
  }
  return false;
}

/// The last comment stays if it may be the header, or without a header if it may be data.
void table_start::pass_comments(bool has_header) {
  const char* last_comment = nullptr;
  std::size_t at = 0;
  while (at < text_.size() && std::string_view("#\r\n").find(text_[at]) != npos) {
    if (text_[at] == '#') last_comment = &text_[at];
    at = std::min(text_.find(syntax.newline, at), text_.size() - 1) + 1;
  }
  if (last_comment == nullptr || at == text_.size()) return;
  const table_start from_the_top = *this;
  sample_from(&text_[at]);
  if (rows.empty() || (has_header && is_evident_header(0))) return;
  const std::size_t width = rows[0].cells.size();
  const auto is_as_wide = [&](const table_start& other) {
    return !other.rows.empty() && other.rows[0].cells.size() == width;
  };
  // Keys such as #ff0000 are no comments.
  if (is_as_wide(from_the_top) && (!has_header || from_the_top.rows[0].start[1] != ' ')) {
    *this = from_the_top;
    return;
  }
  table_start from_comment = from_the_top;
  from_comment.sample_from(last_comment);
  if (is_as_wide(from_comment)) *this = from_comment;
}

/// Rows vote for their width, and a title is narrower.
void table_start::pass_title() {
  const std::size_t first_extent = rows[0].extent();
  const auto is_no_wider = [&](const sampled_row& each) { return each.extent() <= first_extent; };
  if (rows.size() > 2 && is_evident_header(1) &&
      std::all_of(rows.begin() + 1, rows.end(),
                  [&](const sampled_row& each) { return each.cells.size() < first_extent; }))
    return sample_from(rows[1].start);  // A sentence with commas can be wider than the table.
  if (first_extent > 1 && std::ranges::all_of(rows, is_no_wider) && is_evident_header(0)) return;
  if (text_.find(syntax.separator) == npos) return;
  std::vector<outline> outlines;
  record_reader reader(text_, syntax);
  try {
    for (reader.seek(rows[0].start); reader.next();)
      outlines.push_back({reader.record_start(), extent_of(reader.cells())});
  } catch (const text_problem& problem) {
    problem_ = problem;  // The rows before it still vote.
  }
  const std::size_t width = commonest_extent(outlines);
  // A title may have more lines than the table.
  if (const std::size_t last = outlines.back().extent; last > std::max(width, first_extent)) {
    auto top = outlines.end();
    while (top[-1].extent == last) --top;
    table_start below = *this;
    below.sample_from(top->start);
    if (below.is_evident_header(0)) {
      *this = below;
      return;
    }
  }
  try_width(outlines, width);
}

void table_start::try_width(const std::vector<outline>& outlines, std::size_t width) {
  const auto header =
      std::ranges::find_if(outlines, [&](const outline& each) { return each.extent >= width; });
  if (header == outlines.begin() || header == outlines.end()) return;
  sample_from(header->start);
  if (is_evident_header(0)) return;
  const auto recurs = [&](std::size_t column) {
    return std::any_of(rows.begin() + 1, rows.end(), [&](const sampled_row& each) {
      return column < each.cells.size() && !each.cells[column].is_blank() &&
             each.cells[column].raw == rows[0].cells[column].raw;
    });
  };
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column)
    doubts_title_ = doubts_title_ || recurs(column);
  // A title is set apart by a blank row, or is prose, or is one word.
  const std::string_view above(header[-1].start, header->start);
  const bool is_set_apart = std::ranges::count(above, syntax.newline) > 1;
  const bool is_one_word = header == outlines.begin() + 1 && header[-1].extent == 1;
  doubts_title_ =
      doubts_title_ || (!is_set_apart && !is_one_word && above.find_first_of(" :#") == npos);
}

bool table_start::is_evident_header(std::size_t index) const {
  if (index + 1 >= rows.size()) return false;
  const std::vector<cell>& cells = rows[index].cells;
  if (std::ranges::any_of(cells, is_figure)) return false;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (!stands_for_no_figure(cells[column]) &&
        holds_figures(std::span(rows).subspan(index + 1), column))
      return true;
  }
  return false;
}

bool table_start::looks_like_data(bool wants_values) const {
  const std::vector<cell>& cells = rows[0].cells;
  const auto below = std::span(rows).subspan(1);
  const auto has_number = [](const cell& each) { return is_number(each.raw); };
  if (has_title ? std::ranges::any_of(cells, has_number)
                : (cells.size() <= 2 || wants_values) && has_number(cells.back()))
    return true;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const cell& top = cells[column];
    if (is_figure(top) ? below.empty() || holds_figures(below, column, figure_in(top))
                       : !top.is_blank() && stands_for_no_figure(top) &&
                             holds_figures(below, column) && !is_evident_header(0))
      return true;
  }
  return false;
}

bool table_start::shares_a_pattern() const {
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string_view top = rows[0].cells[column].raw;
    const std::string pattern = pattern_of(top);
    if (top.empty() || pattern == "a") continue;
    const auto is_alike = [&](const sampled_row& row) {
      const std::string_view text = column < row.cells.size() ? row.cells[column].raw : "";
      // `sha256` is no hash.
      return pattern_of(text) == pattern && (pattern != "0a" || text.size() <= 2 * top.size());
    };
    if (2 * std::count_if(rows.begin() + 1, rows.end(), is_alike) >= std::ssize(rows)) return true;
  }
  return false;
}

separator_merit table_start::merit() const {
  const std::size_t width = rows.empty() ? 0 : rows[0].cells.size();
  const std::size_t agreeing = std::ranges::count_if(rows, [&](const sampled_row& each) {
    return each.extent() <= width && each.cells.size() >= rows[0].extent();
  });
  const bool is_plausible = !doubts_title_ || looks_like_data(false);
  return {by_name_, width > 1 && (by_name_ || (2 * agreeing >= rows.size() && is_plausible)),
          agreeing};
}

void table_start::require_header(const input_options& options) const {
  if (rows.empty() && problem_) throw text_problem(*problem_);
  if (rows.empty() || by_name_ || options.text.header_line || !options.text.has_header) return;
  const column_request& request = options.columns;
  const auto refuse = [&](bool is_doubted, const char* cause) {
    if (is_doubted) throw text_problem(rows[0].start, cause);
  };
  const char* like_data =
      has_title ? "this row has more cells than those above it, but does not look like a header "
                  "below a title; give --header-line, or --no-header"
                : "the first row looks like data and not like a header; give --no-header, or "
                  "--header-line 1";
  refuse(doubts_title_ || looks_like_data(request.wanted == column_request::kind::keys_and_value),
         like_data);
  // What follows is weaker evidence than numbers below words, or names that are known.
  const auto has_keys_of = [&](const chosen_names& file) {
    return has_names(rows[0].cells, file.keys);
  };
  if (std::ranges::any_of(request.earlier, has_keys_of) || are_own_names(rows[0].names()) ||
      has_marked_header(text_.substr(0, glance_bytes)))
    return;
  refuse(request.wanted == column_request::kind::keys && rows.size() > 2 && is_evident_header(1) &&
             rows[1].names() != rows[0].names(),
         "this row and the next both look like a header; give --header-line");
  if (is_evident_header(0)) return;
  refuse(std::string_view(rows[0].start, rows[0].end).starts_with("# "),
         "this row may be a comment or the header; give --header-line");
  refuse(shares_a_pattern(), like_data);
}

bool starts_with_evident_header(std::string_view text) {
  input_options options;
  options.text.header_line = 1;
  return std::ranges::any_of(std::string_view(",\t;"), [&](char separator) {
    const table_start start(text, true, {.separator = separator}, options);
    return start.rows.size() > 1 && start.merit().agreeing_rows + 1 >= start.rows.size() &&
           start.is_evident_header(0);
  });
}

}  // namespace kvtool::io
