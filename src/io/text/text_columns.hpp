// The chosen columns of a text: what is decided about each, and the survey that decides it.
#pragma once

#include "io/column_choice.hpp"
#include "io/text/cell_grid.hpp"
#include "io/text/cell_survey.hpp"

namespace kvtool::io {

/// How a column's type is found. `printed` is for one that is only passed on, `verbatim` for
/// one that stays text on its way, and `spelling` for the text of another's numbers.
enum class column_role : std::uint8_t { key, value, printed, verbatim, spelling };

struct text_column {
  [[nodiscard]] spelling as_typed() const;
  /// Whether the cell is a missing value, or in JSON a missing key.
  [[nodiscard]] bool is_missing(const cell& found) const;

  /// Its place among a record's cells, and in the grid.
  std::size_t index;
  std::size_t slot;
  std::string name;
  column_role role;
  value_kind kind = value_kind::number;
  /// As it was asked for, which the evidence does not change.
  bool may_be_text = false;
  std::optional<dtype> given = std::nullopt;
  cell_survey seen = {};

  dtype type = dtype::str;
  number_style style = {};
  /// Whether only whole numbers keep it from being text.
  bool is_strict = false;
  /// Whether a cell that cannot be read may only show that `type` or `style` is wrong.
  bool is_guessed = false;
  /// The one that its numbers may have. Any thread may be the first to meet one, and sets it.
  mutable currency money = 0;
};

struct text_columns {
  /// As `split_records`, without the rows that are no data: the header again, and `totals`.
  void split(std::string_view& text, cell_grid& grid) const;
  /// What the cells of each chosen column are like. `text` is whole records. Throws text_problem.
  [[nodiscard]] std::vector<cell_survey> survey(std::string_view text) const;
  /// Sets each column's type and style from what has been seen of it, and whether that is a guess.
  void decide(bool has_seen_all);
  /// Whether the guesses can be acted on, since any cell that disproves one will fail to be read.
  [[nodiscard]] bool are_guesses_safe() const;
  /// Whether --skip-missing leaves out such a row, as it does a note under the table.
  [[nodiscard]] bool skips(const cell_grid& grid, const cell_grid::short_row& found) const;

  record_shape shape;
  std::vector<text_column> chosen = {};
  std::optional<char> decimal_mark = std::nullopt;
  bool skip_missing = false;
  bool needs_every_value = false;
  /// Whether the names are those of a result of kvtool's.
  bool is_own = false;
  /// Whether the keys are only shown, and so 7.0 is not 7.
  bool shows_keys = false;
  /// The cells of a row that is the header again. None if no row is.
  std::vector<std::string> header = {};
  /// Whether such a row has quotes, which set it apart from keys that kvtool wrote.
  bool header_has_quotes = false;
  /// Where the rows of totals start that the text being read has, and that are to be left out.
  std::vector<const char*> totals = {};
};

}  // namespace kvtool::io
