#include "io/text/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/file/encoding.hpp"
#include "io/text/json_records.hpp"
#include "io/text/own_output.hpp"
#include "io/text/table_start.hpp"

namespace kvtool::io {
namespace {

class layout_finder {
 public:
  layout_finder(std::string_view sample, const input_options& options, findings& found)
      : sample_(sample),
        text_(without_mark(sample)),
        is_whole_(sample.size() < most_header_bytes),
        options_(options),
        found_(found) {}

  text_layout find() {
    if (found_.format == file_format::lines) {
      find_lines();
    } else if (found_.format == file_format::json) {
      layout_.syntax.json = json_shape::array;
      text_.remove_prefix(json_array_start(text_, is_whole_));
    } else if (found_.format == file_format::jsonl) {
      layout_.syntax.json = json_shape::lines;
    } else {
      find_table();
    }
    layout_.header_bytes = text_.data() - sample_.data();
    if (!layout_.syntax.json) layout_.first_line = line_of(text_.data());
    return layout_;
  }

  [[nodiscard]] std::size_t line_of(const char* place) const {
    return 1 + std::count(sample_.data(), place, layout_.syntax.newline);
  }

 private:
  void find_lines() {
    const text_options& given = options_.text;
    layout_.syntax.tokens = given.tokens.kind;
    layout_.names = {"key"};
    if (options_.format || !given.has_header || given.field ||
        given.tokens.kind != token_kind::lines)
      return;
    if (const std::size_t bytes = numbers_header_bytes(text_); bytes != 0) {
      text_.remove_prefix(bytes);
      found_.header_line = 1;
    } else if (starts_with_evident_header(text_.substr(0, glance_bytes))) {
      throw text_problem(text_.data(),
                         "each line was to be a key, but the first looks like a header; give --key "
                         "to read a column, or --input-format lines");
    }
  }

  /// Passes over lines that the user or a `sep=;` line says are not part of the table. Returns
  /// whether the separator is known.
  bool pass_declared_lines() {
    const text_options& given = options_.text;
    text_syntax& syntax = layout_.syntax;
    const auto drop_line = [&] {
      text_.remove_prefix(std::min(text_.size() - 1, text_.find(syntax.newline)) + 1);
    };
    const auto declared = declared_separator(text_);
    if (declared && !given.separator) syntax.separator = *declared;
    if (declared && !given.header_line) drop_line();
    for (std::size_t line = 1; line < given.header_line.value_or(1); ++line) {
      if (text_.find(syntax.newline) == npos)
        throw text_problem(text_.data(), "the text or its first MiB ends above --header-line");
      drop_line();
    }
    return declared || given.separator;
  }

  [[nodiscard]] table_start best_start(bool knows_separator) const {
    table_start best(text_, is_whole_, layout_.syntax, options_);
    bool tied = false;
    for (const char separator : {'\t', ',', ';'}) {
      if (knows_separator || separator == layout_.syntax.separator || text_.find(separator) == npos)
        continue;
      text_syntax syntax = layout_.syntax;
      syntax.separator = separator;
      table_start other(text_, is_whole_, syntax, options_);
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
      throw text_problem(text_.data(),
                         "both commas and semicolons could separate the cells; give --separator");
    return best;
  }

  void find_table() {
    const text_options& given = options_.text;
    text_syntax& syntax = layout_.syntax;
    syntax.separator = given.separator.value_or(found_.format == file_format::tsv ? '\t' : ',');
    if ((syntax.separator & 0x80) != 0 && !found_.encoding.empty())
      syntax.separator = converted_separator;
    syntax.has_quotes = given.has_quotes;
    // Lines end in CR alone if the first does and is not inside quotes.
    if (text_.find('\r') != npos && record_ends(text_, syntax, text_.size()).empty())
      syntax.newline = '\r';
    const table_start start = best_start(pass_declared_lines());
    start.require_header(options_);
    syntax = start.syntax;
    found_.separator = syntax.separator;
    if (start.rows.empty()) {
      if (is_whole_) return;
      throw text_problem(text_.data(), "the first MiB has nothing but blank rows; remove them");
    }
    const sampled_row& top = start.rows.front();
    if (given.has_header) {
      take_header(start);
    } else {
      for (std::size_t i = 1; i <= top.cells.size(); ++i)
        layout_.names.push_back(std::to_string(i));
      if (start.has_title)
        found_.notes.push_back(
            fmt::format("took what is above line {} as comments", line_of(top.start)));
    }
    text_.remove_prefix((given.has_header ? top.end : top.start) - text_.data());
  }

  void take_header(const table_start& start) {
    const sampled_row& header = start.rows.front();
    std::vector<std::string>& names = layout_.names;
    names = header.names();
    // A separator at the end of every line makes no column.
    while (names.size() > 1 && std::ranges::all_of(start.rows, [&](const sampled_row& each) {
             return each.cells.size() < names.size() || each.cells[names.size() - 1].is_blank();
           })) {
      names.pop_back();
    }
    found_.header_line = line_of(header.start);
    std::string scratch;
    for (const cell& each : std::span(header.cells).first(names.size()))
      layout_.header.emplace_back(each.text(scratch));
    if (options_.text.header_line) return;
    if (start.has_title) {
      found_.notes.push_back(fmt::format(
          "took line {} as the header, and passed over the title above it", found_.header_line));
    }
    const bool is_sniffed = !options_.format && !format_of_path(options_.path);
    layout_.is_all_keys = has_marked_header(text_.substr(0, glance_bytes));
    layout_.has_string_keys = is_sniffed && text_.starts_with("\"key\"\n");
  }

  std::string_view sample_;
  /// What has not been passed over.
  std::string_view text_;
  bool is_whole_;
  const input_options& options_;
  findings& found_;
  text_layout layout_;
};

}  // namespace

text_layout find_layout(input_file& file, const input_options& options, findings& found) {
  const std::string sample = file.take(most_header_bytes);
  layout_finder finder(sample, options, found);
  try {
    return finder.find();
  } catch (const text_problem& problem) {
    file.fail(fmt::format("{} {}: {}", found.format == file_format::json ? "row" : "line",
                          finder.line_of(problem.where), problem.what()));
  }
}

}  // namespace kvtool::io
