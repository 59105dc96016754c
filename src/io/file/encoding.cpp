#include "io/file/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "io/schema.hpp"

namespace kvtool::io {
namespace {

using namespace std::string_view_literals;

struct byte_order_mark {
  std::string_view bytes;
  std::string_view encoding;
};

// The first starts like the second.
constexpr std::array<byte_order_mark, 4> wide_marks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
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

bool means_windows_1252(const std::string& encoding) {
  constexpr std::array names{"latin1", "latin-1", "iso-8859-1", "cp1252", "windows-1252"};
  return std::ranges::find(names, lower_case(encoding)) != names.end();
}

class converter final : public decoder {
 public:
  converter(const std::string& encoding, std::optional<byte_swap> swap)
      : encoding_(encoding), is_1252_(means_windows_1252(encoding)), swap_(swap) {
    iconv_t opened = iconv_open("UTF-8", is_1252_ ? "CP1252" : encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw decoding_problem("this system cannot convert " + encoding + "; save it as UTF-8");
    state_.reset(opened);
  }

  void step(std::string_view& in, std::span<char>& out) override {
    std::string part(in.substr(0, out.size()));
    if (swap_) std::ranges::replace(part, swap_->from, swap_->to);
    char* from = part.data();
    char* to = out.data();
    std::size_t in_left = part.size();
    std::size_t out_left = out.size();
    while (iconv(state_.get(), &from, &in_left, &to, &out_left) == static_cast<std::size_t>(-1) &&
           errno == EILSEQ && out_left >= 2) {
      if (!is_1252_) fail(part.size() - in_left);
      // iconv has no character for five bytes, which the web reads as the controls of their number.
      *to++ = '\xC2';
      *to++ = *from++;
      out_left -= 2;
      --in_left;
    }
    taken_ += part.size() - in_left;
    in.remove_prefix(part.size() - in_left);
    out = out.last(out_left);
  }

  void end(std::string_view unused, std::span<char>& out) override {
    if (!unused.empty()) fail(0);
    // Some encodings hold a letter back, since an accent may follow it.
    char* to = out.data();
    std::size_t out_left = out.size();
    iconv(state_.get(), nullptr, nullptr, &to, &out_left);
    out = out.last(out_left);
  }

 private:
  struct close_state {
    void operator()(iconv_t state) const { iconv_close(state); }
  };

  [[noreturn]] void fail(std::size_t offset) const {
    throw decoding_problem(
        fmt::format("it starts as {}, but byte {} is not; save it again as UTF-8", encoding_,
                    taken_ + offset + 1));
  }

  std::string encoding_;
  bool is_1252_;
  std::optional<byte_swap> swap_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, close_state> state_;
  std::uint64_t taken_ = 0;
};

}  // namespace

std::optional<std::string> wide_encoding_of(std::string_view start) {
  for (const byte_order_mark& mark : wide_marks) {
    if (start.starts_with(mark.bytes)) return std::string(mark.encoding);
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

std::unique_ptr<decoder> make_converter(const std::string& encoding,
                                        std::optional<byte_swap> swap) {
  return std::make_unique<converter>(encoding, swap);
}

std::string to_utf8(std::string_view text, const std::string& encoding) {
  std::string result(4 * text.size(), '\0');
  std::span<char> out = result;
  converter whole(encoding, std::nullopt);
  whole.step(text, out);
  whole.end({}, out);
  result.resize(result.size() - out.size());
  return result;
}

std::string repaired(std::string_view text) {
  return detail::is_utf8(text) ? std::string(text) : to_utf8(text, "latin1");
}

}  // namespace kvtool::io
