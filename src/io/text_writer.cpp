// CSV, TSV and JSON output. A row is its cells with fixed text around them.
#include <nlohmann/json.hpp>

#include "io/ordered_output.hpp"
#include "io/text_escape.hpp"
#include "io/writer.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t piece_rows = std::size_t{1} << 14;

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string(text);
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

class text_writer final : public writer {
 public:
  text_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file), digits_(options.digits), is_json_(options.format == file_format::json) {
    const std::string separator = options.format == file_format::tsv ? "\t" : ",";
    for (const field& each : fields) {
      const std::string lead = leads_.empty() ? "" : separator;
      if (is_json_) {
        leads_.push_back((leads_.empty() ? ",\n{" : lead) +
                         nlohmann::json(printable(each.name)).dump() + ":");
      } else {
        leads_.push_back(lead);
        opening_ += lead + csv_cell(each.name);
      }
    }
    opening_ += is_json_ ? "[" : "\n";
  }

  void write(const batch_view& columns) override {
    const std::size_t rows = columns.front().size();
    file_.write(std::exchange(opening_, {}));
    std::size_t row_chars = 1;
    for (const std::string& lead : leads_) row_chars += lead.size() + number_chars + 2;
    write_in_order(file_.file(), rows, piece_rows,
                   [&](std::size_t first, std::size_t size, std::string& text) {
                     text.resize(size * row_chars);
                     char* out = text.data();
                     for (std::size_t row = first; row < first + size; ++row)
                       out = print_row(out, columns, row);
                     text.resize(static_cast<std::size_t>(out - text.data()));
                     if (is_json_ && first == 0 && !any_rows_) text.erase(0, 1);
                   });
    any_rows_ = any_rows_ || rows != 0;
  }

  void finish() override { file_.write(opening_ + (is_json_ ? "\n]\n" : "")); }

 private:
  char* print_row(char* out, const batch_view& columns, std::size_t row) const {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (const char c : leads_[i]) *out++ = c;
      // JSON has no NaN or infinity, so they go as strings.
      const bool quoted = is_json_ && !std::isfinite(element_value(columns[i], row));
      if (quoted) *out++ = '"';
      out = print_element(out, columns[i], row, digits_);
      if (quoted) *out++ = '"';
    }
    *out++ = is_json_ ? '}' : '\n';
    return out;
  }

  const output_file& file_;
  precision digits_;
  bool is_json_;
  /// Held back until the first rows, so that a run that fails early prints nothing.
  std::string opening_;
  /// What comes before each cell.
  std::vector<std::string> leads_;
  bool any_rows_ = false;
};

}  // namespace

std::unique_ptr<writer> make_text_writer(const output_file& file, const schema& fields,
                                         const output_options& options) {
  return std::make_unique<text_writer>(file, fields, options);
}

}  // namespace kvtool::io
