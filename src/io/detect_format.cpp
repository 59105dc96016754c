#include "io/detect_format.hpp"

#include <algorithm>

#include "columns/dtypes.hpp"
#include "io/file/text_stream.hpp"
#include "io/npy/npy_header.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {
namespace {

using kind = column_request::kind;

constexpr std::size_t sniffed_bytes = 4096;

std::size_t control_bytes(std::string_view text) {
  return std::ranges::count_if(
      text, [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' ' && c != '\x1B'); });
}

/// Keys may hold any bytes, but not as many control bytes as random ones have.
bool is_binary(std::string_view start) {
  const bool few_lines = start.size() < 256 && start.ends_with('\n');
  return !few_lines && 20 * control_bytes(start) > start.size() && !wide_encoding_of(start);
}

/// Whether the lines after the first have numbers alone. Raw data all but never does.
bool is_numeric_text(std::string_view start) {
  const std::size_t first_end = start.find('\n');
  return first_end != npos && control_bytes(start) == 0 &&
         start.find_first_not_of("0123456789+-.,;eE\"infa \t\r\n", first_end) == npos &&
         start.find_first_of("0123456789n") != npos &&
         (first_end + 1 < start.size() || detail::is_ascii(start));
}

bool has_own_header(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  std::string commas(line);
  std::ranges::replace(commas, '\t', ',');
  return line != start && (commas == "\"key\"" || commas == "key,count" || commas == "key,value" ||
                           commas == "key,value,found");
}

bool is_own_json(std::string_view start) {
  return start.starts_with("[\n{\"") || start == "[\n]\n";
}

/// Text that is not named as a table is one if a table is wanted, or if kvtool wrote it.
file_format kind_of_text(std::string_view start, const input_options& options) {
  const column_request& request = options.columns;
  if (options.text.tokens.kind == token_kind::words) return file_format::lines;
  if (is_own_json(start)) return file_format::json;
  const bool has_columns = request.wanted == kind::everything && options.path == "-" &&
                           start.substr(0, start.find('\n')).find_first_of(",\t") != npos;
  const bool is_table = request.wanted == kind::keys_and_value || !request.keys.empty() ||
                        !request.value.empty() || options.text.separator ||
                        options.text.header_line || has_columns || has_own_header(start);
  return is_table ? file_format::csv : file_format::lines;
}

}  // namespace

file_format detect_format(input_file& file, const input_options& options) {
  const bool words = options.text.tokens.kind == token_kind::words;
  const auto told = options.format ? options.format : format_of_path(options.path);
  if (told == file_format::npy || told == file_format::raw) return *told;
  if (words) return file_format::lines;
  if (options.format || (told && told != file_format::lines)) return *told;

  const std::string_view start = file.peek(sniffed_bytes);
  if (told) return kind_of_text(start, options);
  if (start.starts_with(npy_magic)) return file_format::npy;
  const auto type = options.columns.wanted == kind::value ? options.value_type : options.key_type;
  if (type == dtype::str) return kind_of_text(start, options);
  if (options.path != "-" && file.file().size()) return file_format::raw;
  if (!type) return is_binary(start) ? file_format::raw : kind_of_text(start, options);
  const bool named_columns = !options.columns.keys.empty() && control_bytes(start) == 0;
  const bool is_text = is_numeric_text(start) || has_own_header(start) || start == "key\n" ||
                       is_own_json(start) || named_columns;
  return is_text ? kind_of_text(start, options) : file_format::raw;
}

}  // namespace kvtool::io
