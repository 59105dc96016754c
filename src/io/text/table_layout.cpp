#include "io/text/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/text/cell_types.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t most_title_rows = 30;

struct row {
  /// The cells up to the last that is not blank.
  [[nodiscard]] std::size_t extent() const {
    return std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&cell::is_blank)).base() -
           cells.begin();
  }
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(cells.size());
    std::string scratch;
    for (const cell& each : cells) all.push_back(detail::repaired(each.text(scratch)));
    return all;
  }

  std::vector<cell> cells;
  const char* start;
  const char* end;
};

std::vector<std::string> named_columns(const column_request& request) {
  std::vector<std::string> names = request.keys;
  if (!request.value.empty()) names.push_back(request.value);
  return names;
}

/// Greater is better.
struct reading_merit {
  auto operator<=>(const reading_merit&) const = default;

  bool has_wanted_names;
  /// It has several columns, and they are named as wanted or most rows agree with the header.
  bool is_table;
  std::size_t agreeing_rows;
};

/// The first rows under one separator, and which of them is the header.
class reading {
 public:
  reading(std::string_view text, bool is_whole, const text_syntax& tried,
          const input_options& options)
      : syntax(tried) {
    if (!is_whole) {
      const auto ends = record_ends(text, syntax, text.size());
      if (!ends.empty() || !options.text.has_header)
        text = text.substr(0, ends.empty() ? npos : ends.back());
      else
        problem_.emplace(
            text.data(),
            fmt::format("the header is longer than the limit of {} MiB; check that this is CSV",
                        most_header_bytes >> 20));
    }
    try {
      for (record_reader reader(text, syntax);
           !problem_ && rows.size() < sampled_rows && reader.next();)
        rows.push_back({reader.cells(), reader.record_start(), reader.record_end()});
    } catch (const text_problem& problem) {
      problem_ = problem;
    }
    if (options.text.has_header && !options.text.header_line)
      find_header(named_columns(options.columns));
  }

  [[nodiscard]] reading_merit merit() const {
    const std::size_t width = rows.empty() ? 0 : rows[header].cells.size();
    const auto below = std::span(rows).subspan(header);
    const std::size_t agreeing = std::ranges::count_if(below, [&](const row& each) {
      return each.extent() <= width && each.cells.size() >= rows[header].extent();
    });
    return {by_name, width > 1 && (by_name || 2 * agreeing >= below.size()), agreeing};
  }

  void require_rows() const {
    if (rows.empty() && problem_) throw text_problem(*problem_);
  }

  text_syntax syntax;
  std::vector<row> rows;
  std::size_t header = 0;
  /// Whether the header has a name that was asked for, which leaves no doubt about it.
  bool by_name = false;

 private:
  void find_header(const std::vector<std::string>& wanted) {
    const std::size_t candidates = std::min(rows.size(), most_title_rows + 1);
    for (header = 0; header < candidates; ++header) {
      by_name = has_names(rows[header], wanted);
      if (by_name) return;
    }
    header = 0;
    if (rows.empty() || (rows[0].cells.size() == 1 && rows[0].cells[0].raw == "key")) return;
    // Rows vote for their width, and a title is narrower.
    std::map<std::size_t, std::size_t> votes;
    std::size_t width = 0;
    for (const row& each : rows) {
      if (++votes[each.extent()] > votes[width]) width = each.extent();
    }
    while (header < candidates && rows[header].extent() < width) ++header;
    if (header == candidates) header = 0;
  }

  static bool has_names(const row& candidate, const std::vector<std::string>& wanted) {
    const std::vector<std::string> names = candidate.names();
    bool any = false;
    for (const std::string& name : wanted) {
      if (name.find_first_not_of("0123456789") == npos) continue;
      if (std::ranges::find(names, lower_case(name), lower_case) == names.end()) return false;
      any = true;
    }
    return any;
  }

  std::optional<text_problem> problem_;
};

reading best_reading(std::string_view text, bool is_whole, text_syntax syntax, bool is_given,
                     const input_options& options) {
  reading best(text, is_whole, syntax, options);
  bool tied = false;
  for (const char separator : {'\t', ',', ';'}) {
    if (is_given || separator == syntax.separator) continue;
    reading other(text, is_whole, {std::nullopt, separator, syntax.newline}, options);
    if (!other.merit().is_table || other.merit() < best.merit()) continue;
    // Tabs are seldom part of a cell, so they win a tie.
    if (other.merit() > best.merit() || separator == '\t') {
      best = std::move(other);
      tied = false;
    } else {
      tied = best.syntax.separator != '\t';
    }
  }
  if (tied)
    throw text_problem(text.data(),
                       "both commas and semicolons could separate the cells; give --separator");
  best.require_rows();
  return best;
}

/// Passes over lines that the user or a `sep=;` line says are not part of the table.
std::string_view table_text(std::string_view text, text_syntax& syntax, bool& has_separator,
                            const text_options& options) {
  const auto drop_line = [&] {
    text.remove_prefix(std::min(text.size() - 1, text.find(syntax.newline)) + 1);
  };
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
    if (!std::exchange(has_separator, true)) syntax.separator = text[4];
    if (!options.header_line) drop_line();
  }
  for (std::size_t line = 1; line < options.header_line.value_or(1); ++line) {
    if (text.find(syntax.newline) == npos)
      throw text_problem(text.data(), "the text or its first MiB ends above --header-line");
    drop_line();
  }
  return text;
}

/// A row with a number where the values are is more likely data than a header.
void require_header(const reading& found, const input_options& options) {
  if (found.by_name || options.text.header_line) return;
  const row& header = found.rows[found.header];
  const auto has_number = [](const cell& each) { return is_number(each.raw); };
  const bool wants_values = options.columns.wanted == column_request::kind::keys_and_value;
  const bool doubtful = found.header != 0 ? std::ranges::any_of(header.cells, has_number)
                        : header.cells.size() <= 2 || wants_values
                            ? has_number(header.cells.back())
                            : std::ranges::all_of(header.cells, has_number);
  if (!doubtful) return;
  throw text_problem(
      header.start, found.header == 0 ? "the first row looks like data and not like a header; give "
                                        "--no-header, or --header-line 1"
                                      : "this row has more cells than those above it, but does not "
                                        "look like a header below a title; give --header-line");
}

}  // namespace

table_layout find_layout(std::string_view sample, char usual_separator,
                         const input_options& options) {
  text_syntax syntax{std::nullopt, options.text.separator.value_or(usual_separator)};
  // Lines end in CR alone if the first does and is not inside quotes.
  const std::size_t first_cr = sample.find('\r');
  if (first_cr != npos && record_ends(sample, syntax, sample.size()).empty()) syntax.newline = '\r';
  bool has_separator = options.text.separator.has_value();
  const std::string_view text = table_text(sample, syntax, has_separator, options.text);
  const reading found =
      best_reading(text, sample.size() < most_header_bytes, syntax, has_separator, options);

  table_layout layout{found.syntax, {}, static_cast<std::size_t>(text.data() - sample.data())};
  if (found.rows.empty()) {
    if (sample.size() < most_header_bytes) return layout;
    throw text_problem(text.data(), "the first MiB has nothing but blank rows; remove them");
  }
  const row& header = found.rows[found.header];
  if (!options.text.has_header) {
    for (std::size_t i = 1; i <= header.cells.size(); ++i)
      layout.names.push_back(std::to_string(i));
    return layout;
  }
  require_header(found, options);
  layout.names = header.names();
  // A separator at the end of every line makes no column.
  const auto below = std::span(found.rows).subspan(found.header);
  while (layout.names.size() > 1 && std::ranges::all_of(below, [&](const row& each) {
           return each.cells.size() < layout.names.size() ||
                  each.cells[layout.names.size() - 1].is_blank();
         })) {
    layout.names.pop_back();
  }
  layout.header_bytes = header.end - sample.data();
  if (found.header != 0)
    layout.line_below_title = 1 + std::count(sample.data(), header.start, syntax.newline);
  return layout;
}

}  // namespace kvtool::io
