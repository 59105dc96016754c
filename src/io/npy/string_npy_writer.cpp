// .npy output with strings. A field is as wide as its longest string, so the rows wait in a spool
// until the last has been seen.
#include <kvtool/error.hpp>

#include <algorithm>

#include "columns/string_layout.hpp"
#include "io/npy/npy_header.hpp"
#include "io/writer.hpp"
#include "os/batch_spool.hpp"

namespace kvtool::io {
namespace {

/// What the strings of a field have needed so far. NumPy has no width of 0.
struct string_needs {
  std::size_t bytes = 1;
  std::size_t characters = 1;
  bool all_utf8 = true;
};

class string_npy_writer final : public writer {
 public:
  string_npy_writer(const output_file& file, schema fields, const output_options& options)
      : file_(file),
        fields_(std::move(fields)),
        needs_(fields_.size()),
        waiting_(options.temp_directory) {}

  void write(const batch_view& columns) override {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (detail::is_text(columns[i].type())) measure(columns[i], needs_[i]);
    }
    rows_ += columns.front().size();
    waiting_.push(columns);
  }

  void finish() override {
    record_layout layout;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      record_field stored = packed_layout({fields_[i]}).fields.front();
      if (detail::is_text(fields_[i].type)) {
        stored.unicode = needs_[i].all_utf8 && !fields_[i].binary;
        stored.bytes = stored.unicode ? sizeof(char32_t) * needs_[i].characters : needs_[i].bytes;
      }
      layout.add(std::move(stored));
    }
    if (layout.record_bytes > most_npy_record_bytes) fail("a key is too long for .npy");
    file_.write(make_npy_header(layout, rows_));
    while (!waiting_.empty()) write_records(file_, layout, view_of(waiting_.pop()));
  }

 private:
  void measure(column_view strings, string_needs& needs) const {
    for (std::size_t row = 0; row < strings.size(); ++row) {
      const std::string_view text = strings.string_at(row);
      if (text.ends_with('\0')) fail("key " + quote(text) + " ends in NUL, which .npy would drop");
      const auto characters =
          std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
      needs.bytes = std::max(needs.bytes, text.size());
      needs.characters = std::max<std::size_t>(needs.characters, characters);
      needs.all_utf8 = needs.all_utf8 && detail::is_utf8(text);
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw format_error(file_.file().name() + ": " + problem + "; write CSV instead");
  }

  const output_file& file_;
  schema fields_;
  std::vector<string_needs> needs_;
  detail::batch_spool waiting_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<writer> make_string_npy_writer(const output_file& file, const schema& fields,
                                               const output_options& options) {
  return std::make_unique<string_npy_writer>(file, fields, options);
}

}  // namespace kvtool::io
