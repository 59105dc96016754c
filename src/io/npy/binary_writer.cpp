// Raw output, and .npy output of numbers.
#include "io/npy/npy_header.hpp"
#include "io/writer.hpp"

namespace kvtool::io {
namespace {

class binary_writer final : public writer {
 public:
  binary_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file),
        layout_(packed_layout(fields)),
        rows_known_(options.rows.has_value()),
        has_header_(options.format == file_format::npy && options.has_header) {
    if (!has_header_) return;
    if (rows_known_ || file.is_seekable()) {
      file.write(make_npy_header(layout_, options.rows.value_or(0)));
    } else {
      held_back_.emplace(descriptor::temporary(options.temp_directory));
    }
  }

  void write(const batch_view& columns) override {
    rows_ += columns.front().size();
    if (file_.is_seekable()) file_.file().reserve(columns.front().size() * layout_.record_bytes);
    write_records(held_back_ ? *held_back_ : file_, layout_, columns);
  }

  void finish() override {
    if (!has_header_ || rows_known_) return;
    const std::string header = make_npy_header(layout_, rows_);
    if (file_.is_seekable()) return file_.file().write_at(0, std::as_bytes(std::span(header)));
    file_.write(header);
    held_back_->file().copy_to([&](std::span<const std::byte> bytes) {
      file_.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    });
  }

 private:
  const output_file& file_;
  record_layout layout_;
  bool rows_known_;
  bool has_header_;
  std::optional<output_file> held_back_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<writer> make_binary_writer(const output_file& file, const schema& fields,
                                           const output_options& options) {
  return std::make_unique<binary_writer>(file, fields, options);
}

}  // namespace kvtool::io
