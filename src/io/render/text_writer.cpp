// CSV, TSV, JSON and JSON Lines output. A row is its cells with fixed text around them.
#include <cstring>

#include "columns/string_layout.hpp"
#include "io/file/encoding.hpp"
#include "io/file/ordered_output.hpp"
#include "io/render/cell_text.hpp"
#include "io/writer.hpp"

namespace kvtool::io {
namespace {

using detail::is_text;

/// What a spreadsheet keeps of a number.
constexpr std::size_t spreadsheet_digits = 15;
constexpr std::size_t short_cell_bytes = 32;

class text_writer final : public writer {
 public:
  text_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file),
        options_(options),
        is_array_(options.format == file_format::json),
        is_json_(is_array_ || options.format == file_format::jsonl),
        on_terminal_(file.is_terminal()) {
    const std::string separator = options.format == file_format::tsv ? "\t" : ",";
    // Without a byte order mark, Excel does not read UTF-8.
    if (options.spreadsheet && !is_json_) opening_ = utf8_mark;
    for (const field& each : fields) {
      is_numeral_.push_back(each.is_numeral && !is_plain_csv());
      const std::string lead = leads_.empty() ? "" : separator;
      if (is_json_) {
        leads_.push_back((!leads_.empty() ? lead
                          : is_array_     ? ",\n{"
                                          : "{") +
                         cell_of(each.name) + ":");
      } else {
        leads_.push_back(lead);
        // The quotes tell a reader of lines that this one is no key. `key` above numbers is known.
        const bool marked = options.has_only_keys && !options.spreadsheet && !on_terminal_ &&
                            !needs_quotes(each.name) &&
                            (fields.size() > 1 || is_text(each.type) || each.name != "key");
        opening_ += lead + (marked ? '"' + each.name + '"' : cell_of(each.name));
      }
    }
    opening_ += is_array_ ? "[" : is_json_ ? "" : "\n";
    if (!options.has_header) opening_.clear();
  }

  void write(const batch_view& columns) override {
    const std::size_t rows = columns.front().size();
    if (rows == 0) return;
    file_.write(std::exchange(opening_, {}));
    if (file_.is_seekable()) file_.file().reserve(least_chars(columns));
    const std::size_t piece_rows = output_piece_bytes / (most_chars(columns) / rows) + 1;
    write_in_order(file_, rows, piece_rows,
                   [&](std::size_t first, std::size_t size, detail::host_memory& text) {
                     const batch_view piece = detail::slice(columns, first, size);
                     text.reserve(most_chars(piece) + short_cell_bytes);
                     char* const start = detail::typed<char>(text.data());
                     std::vector<const char*> bare_ends(piece.size());
                     std::ranges::transform(piece, bare_ends.begin(),
                                            [&](column_view cells) { return bare_end_of(cells); });
                     char* out = start;
                     for (std::size_t row = 0; row < size; ++row)
                       out = print_row(out, piece, bare_ends, row);
                     return std::string_view(
                         start + (is_array_ && first == 0 && !any_rows_ ? 1 : 0), out);
                   });
    any_rows_ = true;
  }

  void finish() override { file_.write(opening_ + (is_array_ ? "\n]\n" : "")); }

 private:
  [[nodiscard]] bool is_plain_csv() const {
    return !is_json_ && !on_terminal_ && !options_.spreadsheet;
  }

  static std::size_t least_chars(const batch_view& columns) {
    std::size_t chars = 0;
    for (const column_view& cells : columns)
      chars += cells.size() + (is_text(cells.type()) ? cells.size_bytes() : cells.size());
    return chars;
  }

  [[nodiscard]] std::size_t most_chars(const batch_view& columns) const {
    // A byte becomes at most \\xNN or \u00NN.
    const std::size_t growth = is_plain_csv() ? 2 : 6;
    std::size_t chars = 0;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      chars += columns[i].size() * (leads_[i].size() + 6);
      chars += is_text(columns[i].type()) ? growth * columns[i].size_bytes()
                                          : number_chars * columns[i].size();
    }
    return chars;
  }

  [[nodiscard]] std::string cell_of(std::string_view text) const {
    const std::string shown = on_terminal_ ? printable(text) : std::string(text);
    if (is_json_) return json_string(shown);
    return csv_cell(options_.spreadsheet ? spreadsheet_text(repaired(shown)) : shown);
  }

  /// Where the characters of a column end, if no cell has any that plain CSV would quote. Else
  /// null.
  [[nodiscard]] const char* bare_end_of(column_view cells) const {
    if (!is_plain_csv() || !is_text(cells.type())) return nullptr;
    const std::string_view all = detail::chars_of(cells);
    return has_csv_marks(all) ? nullptr : all.data() + all.size();
  }

  char* print_row(char* out, const batch_view& columns, const std::vector<const char*>& bare_ends,
                  std::size_t row) const {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (const char c : leads_[i]) *out++ = c;
      if (columns[i].is_missing(row)) {
        // An empty line would be no row.
        const bool is_quoted = i < options_.keys || columns.size() == 1;
        out = std::ranges::copy(std::string_view(is_json_    ? "null"
                                                 : is_quoted ? "\"\""
                                                             : ""),
                                out)
                  .out;
        continue;
      }
      if (is_text(columns[i].type())) {
        const std::string_view text = columns[i].string_at(row);
        // A copy of a fixed size needs no call, and what follows overwrites the excess.
        if (bare_ends[i] != nullptr && text.size() <= short_cell_bytes &&
            std::cmp_greater_equal(bare_ends[i] - text.data(), short_cell_bytes) &&
            !has_blank_end(text)) {
          out = static_cast<char*>(std::memcpy(out, text.data(), short_cell_bytes)) + text.size();
          continue;
        }
        const bool is_number = is_numeral_[i] != 0 && is_json_number(text) &&
                               (!options_.spreadsheet || text.size() <= spreadsheet_digits);
        out = is_plain_csv() ? print_csv_cell(out, text)
              : is_number    ? std::ranges::copy(text, out).out
                             : std::ranges::copy(cell_of(text), out).out;
        continue;
      }
      // JSON has no NaN or infinity, so they go as strings.
      const bool quoted = is_json_ && !std::isfinite(element_value(columns[i], row));
      if (quoted) *out++ = '"';
      if (options_.spreadsheet && detail::is_integer(columns[i].type()) &&
          std::abs(element_value(columns[i], row)) >= std::pow(10.0, spreadsheet_digits))
        *out++ = '\'';
      out = print_element(out, columns[i], row, options_.digits);
      if (quoted) *out++ = '"';
    }
    if (is_json_) *out++ = '}';
    if (!is_array_) *out++ = '\n';
    return out;
  }

  const output_file& file_;
  output_options options_;
  bool is_array_;
  bool is_json_;
  bool on_terminal_;
  bool any_rows_ = false;
  /// Held back until the first rows, so that a run that fails early prints nothing.
  std::string opening_;
  /// What comes before each cell.
  std::vector<std::string> leads_;
  std::vector<std::uint8_t> is_numeral_;
};

}  // namespace

std::unique_ptr<writer> make_text_writer(const output_file& file, const schema& fields,
                                         const output_options& options) {
  return std::make_unique<text_writer>(file, fields, options);
}

}  // namespace kvtool::io
