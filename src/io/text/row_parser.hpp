// One thread's way from text to columns, a cacheful of rows at a time.
#pragma once

#include <functional>

#include "io/text/text_columns.hpp"

namespace kvtool::io {

/// What a piece of text has shown beside its rows.
struct piece_findings {
  std::uint64_t skipped_rows = 0;
  const char* first_skipped = nullptr;
  std::string why_skipped;
  /// For each column.
  std::vector<std::uint64_t> missing_cells;
  /// For each key of a JSON text.
  std::vector<cell_survey> json_kinds;
};

class row_parser {
 public:
  explicit row_parser(const text_columns& table);

  /// `text` is whole records. The rows last only while `consume` runs. Throws text_problem and
  /// wrong_guess.
  piece_findings parse(std::string_view text,
                       const std::function<void(const batch_view&)>& consume);

 private:
  struct storage {
    detail::host_memory bytes;
    std::vector<std::int64_t> offsets;
    /// It counts only if any of the present rows are missing.
    std::vector<std::uint8_t> validity;
    std::size_t missing = 0;
  };

  void check_short_rows();
  void skip_missing_keys();
  /// Marks the rows that have no number, if those are to be skipped.
  void read_numbers(std::size_t index);
  /// For a cell that the quick readers refuse.
  void read_any_number(std::size_t index, std::size_t row, std::byte* out);
  void require_one_currency(const text_column& chosen, std::size_t row) const;
  void read_strings(std::size_t index);
  void set_missing(std::size_t index, std::size_t row);
  void skip(std::size_t row, const std::function<std::string()>& why);
  void drop_skipped();
  [[noreturn]] void fail(const text_column& chosen, std::size_t row,
                         const std::string& cause) const;

  const text_columns& table_;
  cell_grid grid_;
  std::vector<storage> storage_;
  batch_view columns_;
  std::vector<bool> skipped_;
  piece_findings found_;
};

}  // namespace kvtool::io
