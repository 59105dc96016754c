#include "io/detect_format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "columns/dtypes.hpp"
#include "io/file/encoding.hpp"
#include "io/foreign_format.hpp"
#include "io/npy/npy_header.hpp"
#include "io/text/own_output.hpp"
#include "io/text/records.hpp"
#include "io/text/table_start.hpp"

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

/// Random bytes pass for this once in a thousand times if they are four, and never if they are 40.
bool is_plain_text(std::string_view start) {
  if (start.starts_with(utf8_mark)) return control_bytes(start) == 0;
  const auto beyond_ascii = std::ranges::count_if(start, [](unsigned char c) { return c >= 0x7F; });
  return !start.empty() && control_bytes(start) == 0 && 8 * beyond_ascii <= std::ssize(start);
}

/// Whether half of the lines have nothing but numbers.
bool is_numeric_text(std::string_view start) {
  std::size_t lines = 0;
  std::size_t numeric = 0;
  for (record_reader reader(start, {token_kind::lines}); reader.next();) {
    const std::string_view line = reader.cells().front().raw;
    lines += line.empty() ? 0 : 1;
    numeric += !line.empty() && line.find_first_not_of("0123456789+-.,;eE\"infaNA \t") == npos;
  }
  return 2 * numeric >= lines;
}

/// Whether bytes that were to be numbers of `type` are their digits instead.
bool is_text_despite(dtype type, std::string_view start, const input_options& options) {
  if (const auto wide = wide_encoding_of(start); wide && start.find_first_of("\xFF\xFE") < 3)
    return start.find('\n') != npos && wide_encoding_of(start.substr(2));
  if (control_bytes(start) != 0) return false;
  if (start.find('\n') == npos)
    return size_of(type) > 1 && is_plain_text(start) && is_numeric_text(start);
  // Counting the bytes of a text is a job of its own.
  return !options.columns.keys.empty() ||
         (is_plain_text(start) && (size_of(type) > 1 || is_numeric_text(start)));
}

bool starts_object(std::string_view text) {
  text = trimmed(text, white_space);
  return text.starts_with('{') && trimmed(text.substr(1), white_space).starts_with('"');
}

/// Text that is not named as a table is one if a table is wanted, or if kvtool wrote it.
file_format kind_of_text(std::string_view sample, bool is_named, const input_options& options) {
  const column_request& request = options.columns;
  std::string_view start = sample.substr(0, sniffed_bytes);
  const bool is_list = request.takes_lists && !sample.empty() && !declared_separator(start) &&
                       !start.starts_with("{\"") && sample.find_first_of(",;\t") == npos;
  if (start.starts_with("[\n{\"") || start == "[\n]\n") return file_format::json;
  if (start.starts_with("{\"key\":") && !is_named) return file_format::jsonl;
  const bool has_columns =
      request.wanted == kind::everything &&
      ((!is_named && start.substr(0, start.find('\n')).find_first_of(",\t{[") != npos) ||
       starts_with_evident_header(start));
  const bool is_table = (request.wanted == kind::keys_and_value && !is_list) ||
                        !request.names().empty() || options.text.separator ||
                        options.text.header_line || has_columns || has_own_header(start) ||
                        (!is_named && has_marked_header(start));
  if (!is_table) return file_format::lines;
  if (starts_object(start)) return file_format::jsonl;
  start = trimmed(start, white_space);
  return start.starts_with('[') && starts_object(start.substr(1)) ? file_format::json
                                                                  : file_format::csv;
}

/// The binary format that a file's first bytes declare.
std::optional<file_format> declared_format(std::string_view start) {
  if (start.starts_with(npy_magic)) return file_format::npy;
  if (start.starts_with("PAR1\x15")) return file_format::parquet;
  if (start.starts_with(std::string_view("ARROW1\0\0", 8))) return file_format::arrow;
  return std::nullopt;
}

void unpack_if_packed(input_file& file, const input_options& options, findings& found) {
  const std::string_view start = file.peek(sniffed_bytes);
  found.packed = packing_of_start(start);
  // A browser may unpack a file and leave its name. Anything else of that name is damaged.
  const bool is_unpacked = (start.size() >= 4 && control_bytes(start) == 0) ||
                           declared_format(start) || foreign_format_of_start(start);
  if (!found.packed && !is_unpacked) found.packed = packing_of_path(options.path);
  if (!found.packed) return;
  file.decode([method = *found.packed, bytes = options.memory_bytes] {
    return make_unpacker(method, bytes);
  });
}

void refuse_foreign(input_file& file) {
  const std::string_view start = file.peek(sniffed_bytes);
  auto what = foreign_format_of_start(start);
  if (packing_of_start(start)) what = "packed twice over";
  if (!what) return;
  file.fail(fmt::format(
      "it is {}, which kvtool does not read; unpack it or save it as CSV or .npy, or give "
      "--input-format raw to take its bytes as they are",
      *what));
}

/// Whether all of the file is UTF-8, and some of it not ASCII. A few bytes of another encoding can
/// pass for UTF-8, so it is judged as a whole.
bool is_already_utf8(input_file& file) {
  constexpr std::size_t step_bytes = std::size_t{1} << 18;
  bool is_ascii = true;
  bool is_utf8 = true;
  for (std::string text; is_utf8 && !(text = file.take(step_bytes)).empty();) {
    for (int i = 0; i < 3 && !file.peek(1).empty() && (file.peek(1).front() & 0xC0) == 0x80; ++i)
      text += file.take(1);
    is_ascii = is_ascii && detail::is_ascii(text);
    is_utf8 = detail::is_utf8(text);
  }
  file.rewind();
  return is_utf8 && !is_ascii;
}

void convert_if_needed(input_file& file, const text_options& options, findings& found) {
  const std::string start(file.peek(sniffed_bytes));
  char separator = ',';
  if (const auto wide = wide_encoding_of(start)) {
    found.encoding = *wide;
  } else if (options.encoding.value_or(std::string(unconverted)) != unconverted &&
             !is_already_utf8(file)) {
    found.encoding = *options.encoding;
    separator = options.separator.value_or(declared_separator(start).value_or(','));
  } else {
    return;
  }
  file.decode([name = found.encoding, separator] { return make_converter(name, separator); });
}

/// For a text whose lines end in CR alone.
void convert_line_ends(std::string_view& in, std::span<char>& out, bool /*is_last*/) {
  const std::string_view part = in.substr(0, out.size());
  std::ranges::replace_copy(part, out.begin(), '\r', '\n');
  in.remove_prefix(part.size());
  out = out.subspan(part.size());
}

/// Whether a file that neither the options nor its name describe is numbers as they lie in memory.
bool is_raw(input_file& file, const input_options& options, const findings& found) {
  const std::string_view start = file.peek(sniffed_bytes);
  const auto type = options.columns.wanted == kind::value ? options.value_type : options.key_type;
  if (type == dtype::str) return false;
  const bool is_own = has_own_header(start) || start == "key\n" || start == "[\n]\n" ||
                      start.starts_with("[\n{\"") || has_marked_header(start);
  if (!type) return !is_own && is_binary(start);
  const bool is_stream =
      !file.is_named_file() || (found.packed && extension_of(options.path).empty());
  if (is_own) return false;
  if (!is_text_despite(*type, start, options)) return true;
  if (is_stream) return false;
  file.fail(
      fmt::format("it was to be raw {}, but looks like text; give --input-format lines, csv or raw "
                  "to say which",
                  name_of(*type)));
}

}  // namespace

findings detect_format(input_file& file, const input_options& options) {
  findings found;
  if (options.format == file_format::raw) return found;
  unpack_if_packed(file, options, found);
  refuse_foreign(file);
  const bool is_split = options.text.tokens.kind == token_kind::words || options.text.field;
  const auto told = options.format ? options.format : format_of_path(options.path);
  const auto declared = declared_format(file.peek(sniffed_bytes));
  if (declared && options.format && options.format != declared) {
    file.fail(
        fmt::format("it is a .{} file; leave out --input-format, or give raw to take its bytes",
                    format_name(*declared)));
  }
  if (declared || (told && (told == file_format::npy || needs_pyarrow(*told)))) {
    found.format = declared ? *declared : *told;
    return found;
  }
  if (!told && !is_split && is_raw(file, options, found)) return found;

  convert_if_needed(file, options.text, found);
  const std::string_view sample = without_mark(file.peek(most_header_bytes));
  const std::string_view start = sample.substr(0, sniffed_bytes);
  found.format = is_split ? file_format::lines
                 : options.format || (told && told != file_format::lines)
                     ? *told
                     : kind_of_text(sample, told.has_value(), options);
  // Many programs give JSON Lines the name of JSON, and some the other way round.
  const std::size_t end = start.find('\n', start.find_first_not_of(white_space));
  const bool is_open = end != npos && !trimmed(start.substr(0, end), white_space).ends_with('}');
  if (found.format == file_format::json && end != npos && starts_object(start) &&
      starts_object(start.substr(end)))
    found.format = file_format::jsonl;
  if (found.format == file_format::jsonl &&
      (trimmed(start, white_space).starts_with('[') || (is_open && starts_object(start))))
    found.format = file_format::json;
  if ((found.format == file_format::lines || found.format == file_format::jsonl) &&
      sample.find('\n') == npos && start.find('\r') != npos)
    file.decode([] { return convert_line_ends; });
  return found;
}

}  // namespace kvtool::io
