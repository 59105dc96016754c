#include "io/file/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "io/schema.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {
namespace {

using namespace std::string_view_literals;

// The first starts like the second.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> wide_marks{
    {{"\xFF\xFE\0\0"sv, "UTF-32LE"},
     {"\xFF\xFE", "UTF-16LE"},
     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
     {"\xFE\xFF", "UTF-16BE"}}};

/// Whether most pairs of bytes are a NUL at `high` beside an ASCII letter, digit or space, and one
/// is a line's end.
bool is_unmarked_utf16(std::string_view start, std::size_t high) {
  std::size_t plain = 0;
  bool ends_line = false;
  for (std::size_t i = 0; i + 1 < start.size(); i += 2) {
    const char low = start[i + 1 - high];
    if (start[i + high] != '\0') continue;
    if (static_cast<unsigned char>(low) < ' ' && "\t\r\n"sv.find(low) == std::string_view::npos)
      return false;
    ++plain;
    ends_line = ends_line || low == '\n';
  }
  return ends_line && plain >= 4 && plain * 3 > start.size();
}

}  // namespace

std::optional<std::string> wide_encoding_of(std::string_view start) {
  for (const auto& [mark, encoding] : wide_marks) {
    if (start.starts_with(mark)) return std::string(encoding);
  }
  if (is_unmarked_utf16(start, 1)) return "UTF-16LE";
  if (is_unmarked_utf16(start, 0)) return "UTF-16BE";
  return std::nullopt;
}

bool is_known_encoding(const std::string& name) {
  try {
    // After a slash, iconv would be told to drop what it cannot convert.
    return !name.empty() && name.find('/') == std::string::npos && make_converter(name);
  } catch (const decoding_problem&) {
    return false;
  }
}

coder make_converter(const std::string& encoding, char separator) {
  constexpr std::array names{"latin1", "latin-1", "iso-8859-1", "cp1252", "windows-1252"};
  const bool is_1252 = std::ranges::find(names, lower_case(encoding)) != names.end();
  iconv_t opened = iconv_open("UTF-8", is_1252 ? "CP1252" : encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw decoding_problem("this system cannot convert " + encoding + "; save it as UTF-8");
  return [=, state = std::shared_ptr<std::remove_pointer_t<iconv_t>>(opened, iconv_close),
          taken = std::uint64_t{0}](std::string_view& in, std::span<char>& out,
                                    bool is_last) mutable {
    std::string part(in.substr(0, out.size()));
    if ((separator & 0x80) != 0) std::ranges::replace(part, separator, converted_separator);
    char* from = part.data();
    char* to = out.data();
    std::size_t in_left = part.size();
    std::size_t out_left = out.size();
    while (iconv(state.get(), &from, &in_left, &to, &out_left) == static_cast<std::size_t>(-1) &&
           out_left >= 2 &&
           (errno == EILSEQ || (errno == EINVAL && is_last && part.size() == in.size()))) {
      if (!is_1252) {
        throw decoding_problem(
            fmt::format("it starts as {}, but byte {} is not; save it again as UTF-8", encoding,
                        taken + part.size() - in_left + 1));
      }
      // iconv has no character for five bytes, which the web reads as the controls of their number.
      *to++ = '\xC2';
      *to++ = *from++;
      out_left -= 2;
      --in_left;
    }
    taken += part.size() - in_left;
    in.remove_prefix(part.size() - in_left);
    // Some encodings hold a letter back, since an accent may follow it.
    if (is_last && in.empty()) iconv(state.get(), nullptr, nullptr, &to, &out_left);
    out = out.last(out_left);
  };
}

std::string to_utf8(std::string_view text, const std::string& encoding) {
  std::string result(4 * text.size(), '\0');
  std::span<char> out = result;
  make_converter(encoding)(text, out, true);
  result.resize(result.size() - out.size());
  return result;
}

std::string repaired(std::string_view text) {
  return detail::is_utf8(text) ? std::string(text) : to_utf8(text, "latin1");
}

}  // namespace kvtool::io
