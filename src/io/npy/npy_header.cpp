#include "io/npy/npy_header.hpp"

#include <fmt/format.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <charconv>

#include "base/text_escape.hpp"
#include "columns/dtypes.hpp"
#include "io/file/encoding.hpp"
#include "io/npy/time_text.hpp"

namespace kvtool::io {
namespace {

/// NumPy itself refuses headers over 10,000 bytes unless told otherwise.
constexpr std::size_t most_npy_header_bytes = std::size_t{1} << 20;

[[noreturn]] void fail(const std::string& problem) { throw format_error(problem); }

/// Reads the few kinds of Python literal that a header uses.
class literal_reader {
 public:
  explicit literal_reader(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  /// Calls `item` for each element up to `close`. A comma may follow the last.
  template <class Item>
  void sequence(std::string_view close, Item item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string string() {
    (void)accept("u");
    const char mark = accept("\"") ? '"' : (expect("'"), '\'');
    std::string text;
    while (!rest_.empty() && rest_.front() != mark) {
      const char next = take(1).front();
      if (next == '\\') {
        unescape(text);
      } else {
        text += next;
      }
    }
    expect({&mark, 1});
    return text;
  }

  std::uint64_t number() {
    (void)accept("");
    std::uint64_t value = 0;
    const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (status != std::errc()) damaged();
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    (void)accept("L");  // Python 2
    return value;
  }

  [[noreturn]] void damaged() const {
    fail("the .npy header is damaged at " + quote(rest_) + "; save the array again");
  }

 private:
  std::string_view take(std::size_t size) {
    if (rest_.size() < size) damaged();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  /// Reads what follows a backslash, in the forms that Python's `repr` writes.
  void unescape(std::string& text) {
    const char letter = take(1).front();
    if (const std::size_t form = std::string_view("xuU").find(letter); form < 3) {
      const std::string_view digits = take(std::size_t{2} << form);
      std::uint32_t point = 0;
      const char* end = digits.data() + digits.size();
      if (std::from_chars(digits.data(), end, point, 16).ptr != end || point > 0x10FFFF) damaged();
      return detail::append_utf8(text, point);
    }
    if (const std::size_t form = std::string_view("nrt\\'\"").find(letter); form < 6) {
      text += "\n\r\t\\'\""[form];
    } else {
      text += {'\\', letter};
    }
  }

  std::string_view rest_;
};

/// From a type string such as "<u4".
record_field parse_field(std::string name, const std::string& type_name) {
  std::string_view rest = type_name;
  const bool big_endian = rest.starts_with('>');
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    fail(
        "it is an object array, which holds pickled Python objects; save numbers or fixed-width "
        "strings instead");
  }
  std::uint64_t size = 0;
  if (rest.size() < 2 ||
      std::from_chars(rest.data() + 1, rest.data() + rest.size(), size).ec != std::errc() ||
      size > most_npy_record_bytes) {
    fail("the .npy type " + quote(type_name) + " is unknown or too large");
  }
  const char letter = rest.front() == 'b' ? 'u' : rest.front();
  const bool is_time = size == sizeof(std::int64_t) && is_time_type(rest);
  return {.name = std::move(name),
          .type = letter == 'S' || letter == 'U' ? dtype::str
                  : is_time                      ? dtype::i64
                                                 : parse_dtype(letter + std::to_string(8 * size)),
          .type_name = type_name,
          .bytes = letter == 'U' ? 4 * size : size,
          .big_endian = big_endian && letter != 'S',
          .unicode = letter == 'U',
          .time_type = std::string(is_time ? rest : "")};
}

/// A field with a title has the pair of both in place of its name.
std::string parse_name(literal_reader& reader) {
  if (!reader.accept("(")) return reader.string();
  std::string name;
  reader.sequence(")", [&] { name = reader.string(); });
  return name;
}

record_layout parse_layout(literal_reader& reader) {
  record_layout layout;
  if (!reader.accept("[")) {
    layout.add(parse_field("key", reader.string()));
    return layout;
  }
  reader.sequence("]", [&] {
    reader.expect("(");
    std::string name = parse_name(reader);
    reader.expect(",");
    if (reader.accept("["))
      fail("field " + quote(name) + " is nested; save a flat structured array");
    record_field field = parse_field(std::move(name), reader.string());
    (void)reader.accept(",");
    if (!reader.accept(")"))
      fail("field " + quote(field.name) + " is an array; save a flat structured array");
    if (field.name.empty()) {
      layout.record_bytes += field.bytes;  // Padding
    } else {
      layout.add(std::move(field));
    }
  });
  return layout;
}

std::string python_string(const std::string& name) {
  const std::string text = repaired(name);
  std::string literal = "'";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = rest.substr(0, detail::utf8_length(rest));
    const auto point = static_cast<std::uint32_t>(detail::code_point(character));
    rest.remove_prefix(character.size());
    if (point == '\'' || point == '\\') literal += '\\';
    literal += printable(character) == character ? std::string(character)
               : point < 0x100                   ? fmt::format("\\x{:02x}", point)
                                                 : fmt::format("\\u{:04x}", point);
  }
  return literal + "'";
}

/// Unset if the UTF-8 `text` has a character that ISO 8859-1 lacks.
std::optional<std::string> as_iso_8859_1(std::string_view text) {
  std::string bytes;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = detail::utf8_length(text);
    const char32_t point = detail::code_point(text.substr(0, length));
    if (point > 0xFF) return std::nullopt;
    bytes += static_cast<char>(point);
  }
  return bytes;
}

std::string type_string(const record_field& field) {
  const dtype type = field.type.value();
  if (!field.time_type.empty()) return "'<" + field.time_type + "'";
  if (detail::is_text(type))
    return field.unicode ? fmt::format("'<U{}'", field.bytes / sizeof(char32_t))
                         : fmt::format("'|S{}'", field.bytes);
  return fmt::format("'{}{}{}'", field.bytes == 1 ? '|' : '<', name_of(type).front(), field.bytes);
}

/// Throws format_error.
npy_header parse_npy_dictionary(std::string_view text) {
  literal_reader reader(text);
  npy_header header;
  bool has_shape = false;
  reader.expect("{");
  reader.sequence("}", [&] {
    const std::string key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      header.layout = parse_layout(reader);
    } else if (key == "fortran_order") {
      header.fortran_order = reader.accept("True") || (reader.expect("False"), false);
    } else if (key == "shape" && !has_shape) {
      has_shape = true;
      reader.expect("(");
      reader.sequence(")", [&] { header.shape.push_back(reader.number()); });
    } else {
      reader.damaged();
    }
  });
  if (!has_shape || header.layout.fields.empty())
    fail("the .npy header lacks its type or its shape");
  if (header.layout.record_bytes == 0 || header.layout.record_bytes > most_npy_record_bytes) {
    fail(fmt::format("its rows take {} bytes each, and kvtool reads 1 to {}",
                     header.layout.record_bytes, most_npy_record_bytes));
  }
  std::int64_t bytes = 0;
  for (const std::uint64_t extent : header.shape) {
    if (__builtin_mul_overflow(header.rows, extent, &header.rows) ||
        __builtin_mul_overflow(header.rows, header.layout.record_bytes, &bytes)) {
      fail("the .npy header claims a shape too large for any file");
    }
  }
  return header;
}

}  // namespace

npy_header read_npy_header(input_file& file) {
  const auto take = [&](std::size_t size) {
    std::string bytes = file.take(size);
    if (bytes.size() != size)
      file.fail("the file is cut short inside its .npy header; copy or save it again");
    return bytes;
  };
  const std::string_view start = file.peek(npy_magic.size());
  if (!npy_magic.starts_with(start)) {
    file.fail("it does not start as a .npy file does; give --input-format if it is another kind");
  }
  const int version = static_cast<unsigned char>(take(npy_magic.size() + 2)[npy_magic.size()]);
  if (version < 1 || version > 3)
    file.fail(fmt::format(".npy version {} is not one of 1, 2 and 3", version));
  std::size_t length = 0;
  int shift = 0;
  for (const char byte : take(version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
  }
  if (length > most_npy_header_bytes) {
    file.fail(fmt::format("the .npy header claims {} bytes, and the limit is {}", length,
                          most_npy_header_bytes));
  }
  const std::string text = take(length);
  try {
    return parse_npy_dictionary(version == 3 ? text : to_utf8(text, "ISO_8859-1"));
  } catch (const format_error& problem) {
    file.fail(problem.what());
  }
}

std::string make_npy_header(const record_layout& layout, std::uint64_t rows) {
  std::string descr = type_string(layout.fields.front());
  if (layout.fields.size() > 1) {
    descr = "[";
    for (const record_field& field : layout.fields) {
      descr += fmt::format("({}, {}), ", python_string(field.name), type_string(field));
    }
    descr.replace(descr.size() - 2, 2, "]");
  }
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {:<23}}}", descr,
                                 fmt::format("({},),", rows));
  // Version 2 allows a longer header, and version 3 one in UTF-8.
  const auto narrow = as_iso_8859_1(text);
  if (narrow) text = *narrow;
  const char version = !narrow ? '\3' : text.size() < 65000 ? '\1' : '\2';
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  constexpr std::size_t alignment = 64;
  text.append(alignment - 1 - (npy_magic.size() + 2 + length_bytes + text.size()) % alignment, ' ');
  text += '\n';
  std::string header = std::string(npy_magic) + version + '\0';
  for (std::size_t i = 0; i < length_bytes; ++i)
    header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

}  // namespace kvtool::io
