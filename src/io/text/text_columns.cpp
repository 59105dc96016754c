#include "io/text/text_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "columns/dtypes.hpp"

namespace kvtool::io {
namespace {

using detail::is_text;

/// A cell may be lacking only if it is a number, which is then reported or skipped as missing.
void check_width(const text_columns& table, const record_reader& reader) {
  const std::vector<cell>& cells = reader.cells();
  if (cells.size() == table.width) return;
  const bool tolerable =
      cells.size() > table.width
          ? std::all_of(cells.begin() + table.width, cells.end(), std::mem_fn(&cell::is_blank))
          : cells.size() <= table.chosen.back().index &&
                std::ranges::none_of(table.chosen, [&](const text_column& each) {
                  return each.index >= cells.size() && is_text(each.type);
                });
  if (tolerable) return;
  throw text_problem(
      reader.record_start(),
      fmt::format("the row has {} cells and the first has {}; {}", cells.size(), table.width,
                  cells.size() < table.width
                      ? "add the missing ones"
                      : "quote any cell that holds the separator or a decimal comma"));
}

std::string_view number_text(const record_reader& reader, const text_column& chosen) {
  return chosen.index < reader.cells().size() ? trimmed(reader.cells()[chosen.index].raw) : "";
}

[[noreturn]] void fail_number(const record_reader& reader, const text_column& chosen) {
  const std::string_view text = number_text(reader, chosen);
  std::string cause = quote(text) + " is not a number; correct it, or give --skip-missing";
  if (text.empty()) {
    cause = "the number is missing; fill it in, or give --skip-missing";
  } else if (text.find_first_not_of("+-0123456789.,") == npos &&
             text.find(chosen.decimal_mark == ',' ? '.' : ',') != npos) {
    cause =
        quote(text) +
        " may have a decimal comma or a thousands separator; remove separators, or give --decimal";
  } else if (is_number(text)) {
    cause = fmt::format("{} is not a number of type {}; give a type that holds it", quote(text),
                        name_of(chosen.type));
  }
  throw text_problem(
      text.empty() ? reader.record_start() : text.data(),
      fmt::format("column {} ({}): {}", chosen.index + 1, quote(chosen.name), cause));
}

}  // namespace

std::vector<cell_survey> text_columns::survey(std::string_view text) const {
  std::vector<cell_survey> surveys(chosen.size());
  for (record_reader reader(text, syntax); reader.next();) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i].index >= reader.cells().size()) continue;
      // Blanks inside quotes are part of a key, and a JSON string is one whatever it holds.
      const cell& found = reader.cells()[chosen[i].index];
      const std::string_view bare = trimmed(found.raw);
      if (found.quoted && (syntax.from_json || bare != found.raw)) surveys[i].add("");
      surveys[i].add(bare);
    }
  }
  return surveys;
}

parsed_rows text_columns::parse(std::string_view text) const {
  parsed_rows result;
  for (const text_column& each : chosen) result.columns.emplace_back(each.type, 0);
  std::size_t rows = 0;
  std::size_t room = 0;
  std::string scratch;
  for (record_reader reader(text, syntax); reader.next();) {
    check_width(*this, reader);
    const bool grows = rows == room;
    if (grows) room = 4 * room + 1024;
    bool complete = true;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (is_text(chosen[i].type)) continue;
      column& numbers = result.columns[i];
      if (grows) numbers.resize(room);
      const std::string_view digits = number_text(reader, chosen[i]);
      if (parse_number(digits, numbers.type(), chosen[i].decimal_mark,
                       numbers.bytes() + rows * size_of(numbers.type())))
        continue;
      // A number that is merely too large or oddly marked is not a missing one.
      if (!skip_missing || is_number(digits)) fail_number(reader, chosen[i]);
      complete = false;
    }
    for (std::size_t i = 0; complete && i < chosen.size(); ++i) {
      if (is_text(chosen[i].type))
        result.columns[i].push_back(reader.cells()[chosen[i].index].text(scratch));
    }
    ++(complete ? rows : result.skipped);
  }
  for (column& each : result.columns) each.resize(rows);
  return result;
}

}  // namespace kvtool::io
