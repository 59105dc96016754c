// JSON is rewritten as CSV in a temporary file, and read from there.
#include <fmt/format.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <istream>

#include "io/render/cell_text.hpp"
#include "io/text/text_source.hpp"

namespace kvtool::io {
namespace {

using nlohmann::json;

constexpr std::size_t buffer_bytes = std::size_t{1} << 20;
/// No string holds this byte, which is not UTF-8, so counting it counts rows.
constexpr char row_end = '\xFF';

class text_buffer final : public std::streambuf {
 public:
  explicit text_buffer(text_stream& text) : text_(text) {}

 private:
  int_type underflow() override {
    setg(chars_.data(), chars_.data(), chars_.data() + text_.read(chars_));
    return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  text_stream& text_;
  std::string chars_ = std::string(buffer_bytes, '\0');
};

class csv_maker final : public json::json_sax_t {
 public:
  csv_maker(const input_file& in, const descriptor& out) : in_(in), out_(out) {}

  bool null() override { return cell("\"\""); }
  bool boolean(bool value) override { return cell(value ? "1" : "0"); }
  bool number_integer(std::int64_t value) override { return cell(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return cell(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& digits) override { return cell(digits); }
  bool binary(json::binary_t& /*bytes*/) override { fail(); }
  bool string(std::string& text) override {
    if (text == "nan" || text == "inf" || text == "-inf") return cell(text);
    return cell(needs_quotes(text) ? csv_cell(text) : '"' + text + '"');
  }

  bool start_array(std::size_t /*size*/) override { return depth_++ == 0 || (fail(), false); }
  bool start_object(std::size_t /*size*/) override { return depth_++ == 1 || (fail(), false); }

  bool key(std::string& name) override {
    at_ = std::ranges::find(names_, name) - names_.begin();
    if (rows_ == 0 && at_ == names_.size() && at_ < most_names) {
      names_.push_back(name);
      cells_.emplace_back();
    }
    if (at_ == names_.size() || !cells_[at_].empty()) fail();
    return true;
  }

  bool end_object() override {
    if (cells_.empty() || std::ranges::any_of(cells_, &std::string::empty)) fail();
    ++rows_;
    fmt::format_to(std::back_inserter(text_), "{}{}", fmt::join(cells_, ","), row_end);
    for (std::string& each : cells_) each.clear();
    if (text_.size() > buffer_bytes) flush();
    --depth_;
    return true;
  }

  bool end_array() override {
    flush();
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& token,
                   const json::exception& /*error*/) override {
    in_.fail(fmt::format("byte {}: the JSON is damaged at {}; save it again", byte, quote(token)));
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  /// Names are searched one by one.
  static constexpr std::size_t most_names = 1024;

  bool cell(std::string text) {
    if (depth_ != 2) fail();
    cells_[at_] = std::move(text);
    return true;
  }

  void flush() {
    out_.write(std::as_bytes(std::span(text_)));
    text_.clear();
  }

  [[noreturn]] void fail() const {
    in_.fail(
        fmt::format("row {}: JSON must be an array of flat objects with the same names, at most {}",
                    rows_ + 1, most_names));
  }

  const input_file& in_;
  const descriptor& out_;
  std::vector<std::string> names_;
  std::vector<std::string> cells_;
  std::string text_;
  std::size_t at_ = 0;
  std::uint64_t rows_ = 0;
  int depth_ = 0;
};

}  // namespace

std::unique_ptr<source> open_json(input_file file, const input_options& options) {
  text_stream text(std::move(file), options.temp_directory);
  text.rewind(input_file::again::no);
  const descriptor csv = descriptor::temporary(options.temp_directory);
  csv_maker maker(text.file(), csv);
  text_buffer buffer(text);
  std::istream stream(&buffer);
  json::sax_parse(stream, &maker);

  input_options plain = options;
  plain.text = {.decimal_mark = '.', .skip_missing = options.text.skip_missing};
  if (lseek(csv.handle(), 0, SEEK_SET) != 0) detail::fail_system(csv.name(), "read");
  input_file rows(descriptor(dup(csv.handle()), text.file().name()));
  return open_records({std::move(rows), options.temp_directory},
                      {{std::nullopt, ',', row_end, true}, maker.names()}, plain);
}

}  // namespace kvtool::io
