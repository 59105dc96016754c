// Raw and .npy output. A header has the number of rows, and for strings the width of the longest.
// Where it can be neither known nor corrected, the rows wait in a spool until the last has come.
#include <kvtool/error.hpp>

#include <algorithm>

#include "io/npy/npy_header.hpp"
#include "io/writer.hpp"
#include "os/batch_spool.hpp"

namespace kvtool::io {
namespace {

class binary_writer final : public writer {
 public:
  binary_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file), layout_(packed_layout(fields)), characters_(fields.size(), 1) {
    for (std::size_t i = 0; i < fields.size(); ++i)
      layout_.fields[i].unicode = fields[i].type == dtype::str && !fields[i].binary;
    if (options.format != file_format::npy || !options.has_header) return;
    if (has_strings(fields) || (!options.rows && !file.is_seekable())) {
      waiting_.emplace(options.temp_directory);
    } else {
      file.write(make_npy_header(layout_, options.rows.value_or(0)));
      corrects_header_ = !options.rows;
    }
  }

  void write(const batch_view& columns) override {
    rows_ += columns.front().size();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].type() == dtype::str) measure(columns[i], layout_.fields[i], characters_[i]);
    }
    waiting_ ? waiting_->push(columns) : write_records(file_, layout_, columns);
  }

  void finish() override {
    if (corrects_header_) {
      const std::string header = make_npy_header(layout_, rows_);
      file_.file().write_at(0, std::as_bytes(std::span(header)));
    }
    if (!waiting_) return;
    record_layout layout;
    for (record_field field : layout_.fields) {
      if (field.unicode) field.bytes = sizeof(char32_t) * characters_[layout.fields.size()];
      layout.add(std::move(field));
    }
    if (layout.record_bytes > most_npy_record_bytes) fail("a key is too long for .npy");
    file_.write(make_npy_header(layout, rows_));
    while (!waiting_->empty()) write_records(file_, layout, view_of(waiting_->pop()));
  }

 private:
  void measure(column_view strings, record_field& field, std::size_t& characters) const {
    for (std::size_t row = 0; row < strings.size(); ++row) {
      const std::string_view text = strings.string_at(row);
      if (text.ends_with('\0')) fail("key " + quote(text) + " ends in NUL, which .npy would drop");
      characters = std::max<std::size_t>(
          characters, std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
      field.bytes = std::max(field.bytes, text.size());
      field.unicode = field.unicode && detail::is_utf8(text);
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw format_error(file_.file().name() + ": " + problem + "; write CSV instead");
  }

  const output_file& file_;
  /// A string is as wide as its most bytes so far, and at least 1, since NumPy has no width of 0.
  record_layout layout_;
  std::vector<std::size_t> characters_;
  bool corrects_header_ = false;
  std::optional<detail::batch_spool> waiting_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<writer> make_binary_writer(const output_file& file, const schema& fields,
                                           const output_options& options) {
  return std::make_unique<binary_writer>(file, fields, options);
}

}  // namespace kvtool::io
