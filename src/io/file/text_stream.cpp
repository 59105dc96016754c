#include "io/file/text_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace kvtool::io {
namespace {

using namespace std::string_view_literals;

struct byte_order_mark {
  std::string_view bytes;
  std::string_view encoding;
};

// The first starts like the second.
constexpr std::array<byte_order_mark, 5> marks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                {"\xFF\xFE", "UTF-16LE"},
                                                {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                {"\xFE\xFF", "UTF-16BE"},
                                                {"\xEF\xBB\xBF", "UTF-8"}}};

constexpr std::size_t sample_bytes = 4096;

byte_order_mark mark_of(std::string_view start) {
  const auto* found =
      std::ranges::find_if(marks, [&](const auto& mark) { return start.starts_with(mark.bytes); });
  return found != marks.end() ? *found : byte_order_mark{"", "UTF-8"};
}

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
  const byte_order_mark mark = mark_of(start);
  if (mark.encoding != "UTF-8") return std::string(mark.encoding);
  if (is_unmarked_utf16(start, 1)) return "UTF-16LE";
  if (is_unmarked_utf16(start, 0)) return "UTF-16BE";
  return std::nullopt;
}

text_stream::text_stream(input_file file, const std::string& temp_directory)
    : file_(std::move(file)) {
  file_.mark(temp_directory);
  const std::string_view start = file_.peek(sample_bytes);
  mark_bytes_ = mark_of(start).bytes.size();
  if (const auto wide = wide_encoding_of(start)) {
    encoding_ = *wide;
    iconv_t opened = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      file_.fail("it is " + encoding_ + ", which this system cannot convert; save it as UTF-8");
    converter_.reset(opened);
  }
  (void)file_.take(mark_bytes_);
}

std::optional<std::uint64_t> text_stream::bytes_left() const {
  return converter_ ? std::nullopt : file_.bytes_left();
}

std::size_t text_stream::read(std::span<char> chars) {
  if (!converter_) return file_.read(std::as_writable_bytes(chars));
  std::size_t got = 0;
  while (got < chars.size() && (!converted_.empty() || convert_more())) {
    const std::size_t step = converted_.copy(&chars[got], chars.size() - got);
    converted_.erase(0, step);
    got += step;
  }
  return got;
}

void text_stream::rewind(input_file::again more) {
  file_.rewind(more);
  (void)file_.take(mark_bytes_);
  converted_.clear();
}

bool text_stream::convert_more() {
  constexpr std::size_t step_bytes = std::size_t{1} << 16;
  std::string wide(file_.peek(step_bytes));
  if (wide.empty()) return false;
  converted_.resize(2 * wide.size());
  char* in = wide.data();
  char* out = converted_.data();
  std::size_t in_left = wide.size();
  std::size_t out_left = converted_.size();
  iconv(converter_.get(), &in, &in_left, &out, &out_left);
  // It stops at a character that is cut off or wrong. One that comes first is wrong.
  if (in_left == wide.size()) {
    file_.fail(fmt::format("it starts as {}, but byte {} is not; save it again as UTF-8", encoding_,
                           file_.position() + 1));
  }
  (void)file_.take(wide.size() - in_left);
  converted_.resize(converted_.size() - out_left);
  return true;
}

}  // namespace kvtool::io
