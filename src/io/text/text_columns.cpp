#include "io/text/text_columns.hpp"

#include <algorithm>

#include "columns/dtypes.hpp"
#include "io/file/encoding.hpp"
#include "io/text/quick_numbers.hpp"

namespace kvtool::io {
namespace {

using sign = cell_survey::sign;

bool holds_text(const text_column& each, bool skip_missing) {
  const cell_survey& seen = each.seen;
  if (each.kind == value_kind::number) return false;
  if (each.kind == value_kind::ordered) return seen.has(sign::words);
  if (seen.has(sign::label) || seen.mixes_currencies()) return true;
  if (each.kind == value_kind::compared && seen.is_mostly_numbers()) return false;
  return skip_missing ? (seen.has(sign::words) || seen.has(sign::blank)) && !seen.has(sign::number)
                      : seen.has(sign::words);
}

/// Whether a row goes if this column's cell in it has no number.
bool needs_number(const text_column& each, const cell_survey& lately) {
  if (each.given) return !detail::is_text(*each.given);
  return each.role == column_role::value &&
         (each.kind == value_kind::number || each.seen.has(sign::number) ||
          lately.has(sign::number));
}

/// `text` starts with the row. Files that were joined may each have a byte order mark.
bool is_header(std::string_view text, const text_columns& table) {
  record_reader reader(without_mark(text), table.shape.syntax);
  if (!reader.next() || reader.cells().size() < table.header.size() ||
      (table.header_has_quotes && !reader.cells().front().is_quoted()))
    return false;
  std::string scratch;
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    if (reader.cells()[i].text(scratch) != table.header[i]) return false;
  }
  if (table.header.size() > 1) return true;
  throw text_problem(text.data(),
                     "the row is the same as the header, and may be a key; give --header-line if "
                     "it is one, or --no-header, or name joined files one by one");
}

}  // namespace

spelling text_column::as_typed() const {
  if (given || detail::is_text(type)) return spelling::none;
  return detail::is_float(type) || seen.has(sign::not_printed) ? spelling::changed : spelling::kept;
}

bool text_column::is_missing(const cell& found) const {
  if (found.kind == cell_kind::absent) return true;
  if (role == column_role::key) return false;
  if (role == column_role::spelling || !detail::is_text(type))
    return marks_missing(trimmed(found.raw));
  // What is passed on keeps the quotes that make it an empty string.
  return found.is_blank() || (found.raw.empty() && found.is_quoted() && role == column_role::value);
}

void text_columns::split(std::string_view& text, cell_grid& grid) const {
  split_records(text, shape, grid);
  std::vector<bool> passed_over;
  const auto pass_over = [&](std::size_t row) {
    passed_over.resize(grid.rows());
    passed_over[row] = true;
  };
  if (!header.empty()) {
    // One word of one cell rules out nearly every row, with no branch that could go either way.
    const std::string_view name = header[chosen.front().index];
    const auto start_of = [](std::string_view start) {
      std::array<char, 8> bytes{};
      std::array<char, 8> mask{};
      std::fill_n(mask.data(), start.copy(bytes.data(), bytes.size()), '\xFF');
      return std::pair(word_from(bytes.data()), word_from(mask.data()));
    };
    const auto [name_word, name_mask] = start_of(name);
    const auto [mark_word, mark_mask] = start_of(utf8_mark);
    const cell* cells = grid.slot(chosen.front().slot);
    for (std::size_t row = 0, rows = grid.rows(); row < rows; ++row) {
      const std::uint64_t word = word_from(cells[row].raw.data());
      const std::uint64_t unlike =
          ((word & name_mask) ^ name_word) | (cells[row].raw.size() ^ name.size());
      if ((unlike == 0 || (word & mark_mask) == mark_word) &&
          is_header({grid.start_of(row), text.data()}, *this))
        pass_over(row);
    }
  }
  for (const char* start : totals) {
    for (std::size_t row = 0; row < grid.rows(); ++row) {
      if (grid.start_of(row) == start) pass_over(row);
    }
  }
  if (!passed_over.empty()) grid.drop(passed_over);
}

std::vector<cell_survey> text_columns::survey(std::string_view text) const {
  std::vector<cell_survey> surveys(chosen.size());
  std::vector<bool> skipped;
  const auto add_cells = [&](const cell_grid& grid, bool of_keys) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if ((chosen[i].role == column_role::key) != of_keys) continue;
      // Nothing more is to be learnt about a column that is known to be text.
      if (chosen[i].role == column_role::verbatim ||
          (detail::is_text(chosen[i].type) && chosen[i].seen.has(sign::words)))
        continue;
      for (std::size_t row = 0; row < grid.rows(); ++row)
        surveys[i].add(grid.slot(chosen[i].slot)[row]);
    }
  };
  for (cell_grid grid(shape.slots); !text.empty();) {
    split(text, grid);
    skipped.assign(grid.rows(), false);
    for (const cell_grid::short_row& found : grid.short_rows)
      skipped[found.row] = skips(grid, found);
    if (!grid.short_rows.empty()) grid.drop(skipped);
    add_cells(grid, false);
    // A row that will be left out says nothing about the keys.
    skipped.assign(grid.rows(), false);
    for (std::size_t i = 0; skip_missing && i < chosen.size(); ++i) {
      for (std::size_t row = 0; needs_number(chosen[i], surveys[i]) && row < grid.rows(); ++row)
        skipped[row] = skipped[row] || has_no_number(trimmed(grid.slot(chosen[i].slot)[row].raw));
    }
    if (skip_missing) grid.drop(skipped);
    add_cells(grid, true);
  }
  return surveys;
}

void text_columns::decide(bool has_seen_all) {
  for (text_column& each : chosen) {
    if (each.kind == value_kind::ordered && !each.given && each.seen.has(sign::number) &&
        (skip_missing || !each.seen.is_mostly_words()))
      each.kind = value_kind::number;
    each.style = each.seen.style(decimal_mark, shape.syntax.separator,
                                 is_own || each.role == column_role::printed);
    each.style.converts = each.given || (each.role == column_role::key && !shows_keys &&
                                         each.seen.has(sign::integer));
    each.money = each.seen.first_currency();
    // Cells still to come may make numbers of these two.
    const bool awaits_integers =
        each.role == column_role::key && !shows_keys && each.seen.has_only_whole_floats();
    const bool awaits_mark = each.kind == value_kind::picked && !holds_text(each, skip_missing) &&
                             each.seen.awaits_grouping(each.style);
    switch (each.role) {
      case column_role::key:
        each.type =
            shows_keys && each.seen.has(sign::whole_float) ? dtype::str : each.seen.key_type();
        break;
      case column_role::printed: each.type = each.seen.printed_type(each.style); break;
      case column_role::value:
        each.type = holds_text(each, skip_missing) || awaits_mark
                        ? dtype::str
                        : each.seen.value_type(each.style);
        break;
      case column_role::verbatim:
      case column_role::spelling: break;
    }
    each.type = each.given.value_or(each.type);
    each.is_strict = !each.given && each.role == column_role::key && !detail::is_text(each.type);
    const bool knows_style =
        (decimal_mark || each.seen.knows_decimal_mark()) && !each.seen.awaits_grouping(each.style);
    // Blanks make a column text only until a number shows that they are to be skipped.
    const bool awaits_number = skip_missing && each.role == column_role::value &&
                               !each.seen.has(sign::words) && !each.seen.has(sign::number);
    const bool may_yet_be_numbers =
        !each.given && (awaits_integers || awaits_mark || awaits_number);
    const bool is_settled =
        (detail::is_text(each.type) && !may_yet_be_numbers) ||
        (each.given
             ? !each.seen.awaits_grouping(each.style) &&
                   (knows_style || !detail::is_float(each.type) || shape.syntax.separator == ',')
             : each.role == column_role::value && each.kind == value_kind::number &&
                   each.type == dtype::f64 && knows_style);
    each.is_guessed = !has_seen_all && !is_settled;
  }
}

bool text_columns::are_guesses_safe() const {
  const char separator = shape.syntax.separator;
  return std::ranges::all_of(chosen, [&](const text_column& each) {
    if (!each.is_guessed) return true;
    // Any cell reads as text, or can be skipped, and a number reads however it is spelled.
    if (detail::is_text(each.type) || each.role == column_role::printed ||
        (each.kind != value_kind::number && !each.seen.has(sign::number)))
      return false;
    // 1.200 reads well enough as a fraction, so only a survey would notice that it is in doubt.
    return decimal_mark || !detail::is_float(each.type) || each.seen.knows_decimal_mark() ||
           separator == ',';
  });
}

bool text_columns::skips(const cell_grid& grid, const cell_grid::short_row& found) const {
  return skip_missing &&
         (found.cells == 1 || std::ranges::any_of(chosen, [&](const text_column& each) {
            return each.index >= found.cells ||
                   (each.role == column_role::value && each.kind == value_kind::number &&
                    has_no_number(trimmed(grid.slot(each.slot)[found.row].raw)));
          }));
}

}  // namespace kvtool::io
