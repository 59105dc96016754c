// The first rows of a CSV text under one separator, and which of them is the header.
#pragma once

#include "io/source.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

/// What is looked at to tell whether a text starts with a header.
inline constexpr std::size_t glance_bytes = 4096;

struct sampled_row {
  /// The cells up to the last that is not blank.
  [[nodiscard]] std::size_t extent() const;
  [[nodiscard]] std::vector<std::string> names() const;

  std::vector<cell> cells;
  const char* start;
  const char* end;
};

/// Greater is better.
struct separator_merit {
  auto operator<=>(const separator_merit&) const = default;

  bool has_wanted_names;
  /// It has several columns, and they are named as wanted or most rows agree with the header.
  bool is_table;
  std::size_t agreeing_rows;
};

class table_start {
 public:
  /// `is_whole` says whether `text` is all of the file.
  table_start(std::string_view text, bool is_whole, const text_syntax& tried,
              const input_options& options);

  [[nodiscard]] separator_merit merit() const;
  /// Throws text_problem if the text is damaged at its start, or the header is too much in doubt.
  void require_header(const input_options& options) const;
  /// Whether the row has words, and only words, above some column of numbers or dates.
  [[nodiscard]] bool is_evident_header(std::size_t index) const;

  text_syntax syntax;
  /// The header, or without one the first row, and then some rows below it.
  std::vector<sampled_row> rows;
  /// Whether rows above it were passed over.
  bool has_title = false;

 private:
  /// Where each row starts, and its extent.
  struct outline {
    const char* start;
    std::size_t extent;
  };

  void sample_from(const char* start);
  bool find_named(const std::vector<std::string>& wanted);
  void pass_comments(bool has_header);
  void pass_title();
  /// Takes the first row of at least `width` cells as the header.
  void try_width(const std::vector<outline>& outlines, std::size_t width);
  [[nodiscard]] bool looks_like_data(bool wants_values) const;
  /// Whether a cell of the header that is not plain words is written as most below it are.
  [[nodiscard]] bool shares_a_pattern() const;

  std::string_view text_;
  std::optional<text_problem> problem_;
  /// Whether the header has a name that was asked for, which leaves no doubt about it.
  bool by_name_ = false;
  /// Whether what was passed over as a title may as well be the top of a narrower table.
  bool doubts_title_ = false;
};

/// Whether the first line is a row of names above numbers, with any usual separator.
bool starts_with_evident_header(std::string_view text);

}  // namespace kvtool::io
