// Text as records of cells. A word or a line is a record of one cell.
//
// CSV is that of RFC 4180, read leniently: blanks around a cell are dropped, and a quote inside an
// unquoted cell is an ordinary character.
#pragma once

#include <kvtool/options.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kvtool::io {

inline constexpr std::size_t npos = std::string_view::npos;

inline constexpr std::size_t most_record_bytes = std::size_t{64} << 20;
inline constexpr std::size_t most_header_bytes = std::size_t{1} << 20;
inline constexpr std::size_t most_cells = std::size_t{1} << 16;

struct text_syntax {
  /// Unset for CSV.
  std::optional<token_kind> tokens;
  char separator = ',';
  char newline = '\n';
  /// Set for what JSON is rewritten as: quotes mark strings, and errors count rows and not lines.
  bool from_json = false;
};

/// Something wrong in a text that is in memory. Whoever knows the file makes an error of it.
struct text_problem : std::runtime_error {
  text_problem(const char* place, const std::string& what)
      : std::runtime_error(what), where(place) {}

  const char* where;
};

struct cell {
  /// Without its outer quotes, but with any inner ones still doubled.
  std::string_view raw;
  bool quoted = false;

  [[nodiscard]] bool is_blank() const { return raw.empty() && !quoted; }
  /// The cell's text, which may be put in `scratch`.
  [[nodiscard]] std::string_view text(std::string& scratch) const;
};

std::string_view trimmed(std::string_view text);

class record_reader {
 public:
  record_reader(std::string_view text, const text_syntax& syntax)
      : next_(text.data()), end_(text.data() + text.size()), syntax_(syntax) {}

  /// Moves to the next record, passing over blank rows of CSV. Throws text_problem.
  bool next();

  [[nodiscard]] const std::vector<cell>& cells() const { return cells_; }
  [[nodiscard]] const char* record_start() const { return start_; }
  [[nodiscard]] const char* record_end() const { return next_; }

 private:
  void read_token();
  void read_row();
  /// Moves past what ends a cell, and returns whether another cell follows.
  bool passes_separator();
  cell read_quoted();
  void skip_blanks();

  const char* start_ = nullptr;
  const char* next_;
  const char* end_;
  text_syntax syntax_;
  std::vector<cell> cells_;
};

/// Ends of records, about `step` bytes apart. The last is that of the last complete record.
std::vector<std::size_t> record_ends(std::string_view text, const text_syntax& syntax,
                                     std::size_t step);

}  // namespace kvtool::io
