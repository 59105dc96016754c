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

/// Parsers read whole words, so this many bytes after a text or a cell must be readable.
inline constexpr std::size_t text_padding = 64;
/// What stands for a separator beyond ASCII in a text that has been converted to UTF-8.
inline constexpr char converted_separator = '\x1F';

enum class json_shape : std::uint8_t { array, lines };

struct text_syntax {
  [[nodiscard]] bool is_csv() const { return !tokens && !json; }

  std::optional<token_kind> tokens = std::nullopt;
  char separator = ',';
  char newline = '\n';
  bool has_quotes = true;
  std::optional<json_shape> json = std::nullopt;
};

/// The separator that a first line such as `sep=;` names.
std::optional<char> declared_separator(std::string_view start);

/// Something wrong in a text that is in memory. Whoever knows the file makes an error of it.
struct text_problem : std::runtime_error {
  text_problem(const char* place, const std::string& what)
      : std::runtime_error(what), where(place) {}

  const char* where;
};

enum class cell_kind : std::uint8_t {
  bare,
  quoted,
  /// These two are JSON's. A boolean's text is 1 or 0.
  string,
  boolean,
  /// JSON's null, or a cell that its record lacks.
  absent
};

struct cell {
  [[nodiscard]] bool is_quoted() const { return kind == cell_kind::quoted; }
  [[nodiscard]] bool is_blank() const { return raw.empty() && kind == cell_kind::bare; }
  /// The text of a record_reader's cell, which may be put in `scratch`.
  [[nodiscard]] std::string_view text(std::string& scratch) const;

  /// Without its outer quotes. A record_reader leaves any inner ones doubled.
  std::string_view raw;
  cell_kind kind = cell_kind::bare;
};

inline constexpr std::string_view white_space = " \t\r\n";

/// Without any of `blanks` at either end.
inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  const auto is_blank = [&](char c) { return c <= ' ' && blanks.find(c) != npos; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

class record_reader {
 public:
  record_reader(std::string_view text, const text_syntax& syntax)
      : next_(text.data()), end_(text.data() + text.size()), syntax_(syntax) {}

  /// Moves to the next record, passing over blank rows of CSV. Throws text_problem.
  bool next();
  /// The next record is to start at `place`.
  void seek(const char* place) { next_ = place; }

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

/// Ends of records in anything but a JSON array, about `step` bytes apart. The last is that of the
/// last complete record.
std::vector<std::size_t> record_ends(std::string_view text, const text_syntax& syntax,
                                     std::size_t step);

}  // namespace kvtool::io
