// Raw and .npy output.
#include "io/npy_header.hpp"
#include "io/ordered_output.hpp"
#include "io/writer.hpp"

namespace kvtool::io {
namespace {

/// Small enough to be in the cache still when it is written.
constexpr std::size_t piece_bytes = std::size_t{1} << 20;

class binary_writer final : public writer {
 public:
  binary_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file), layout_(packed_layout(fields)), is_npy_(options.format == file_format::npy) {
    if (!is_npy_) return;
    if (options.rows || file.is_seekable()) {
      file.write(make_npy_header(layout_, options.rows.value_or(0)));
    } else {
      held_back_ = descriptor::temporary(options.temp_directory);
    }
  }

  void write(const batch_view& columns) override {
    const descriptor& target = held_back_.is_open() ? held_back_ : file_.file();
    const std::size_t rows = columns.front().size();
    rows_ += rows;
    if (columns.size() == 1)
      return target.write({columns.front().bytes(), columns.front().size_bytes()});
    write_in_order(target, rows, piece_bytes / layout_.record_bytes + 1,
                   [&](std::size_t first, std::size_t size, std::string& bytes) {
                     bytes.resize(size * layout_.record_bytes);
                     pack(layout_, columns, first, size,
                          reinterpret_cast<std::byte*>(bytes.data()));
                   });
  }

  void finish() override {
    if (!is_npy_) return;
    const std::string header = make_npy_header(layout_, rows_);
    if (file_.is_seekable()) file_.file().write_at(0, std::as_bytes(std::span(header)));
    if (!held_back_.is_open()) return;
    file_.write(header);
    write_in_order(file_.file(), rows_ * layout_.record_bytes, piece_bytes,
                   [&](std::size_t first, std::size_t size, std::string& bytes) {
                     bytes.resize(size);
                     held_back_.read_at(first, std::as_writable_bytes(std::span(bytes)));
                   });
  }

 private:
  const output_file& file_;
  record_layout layout_;
  bool is_npy_;
  descriptor held_back_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<writer> make_binary_writer(const output_file& file, const schema& fields,
                                           const output_options& options) {
  return std::make_unique<binary_writer>(file, fields, options);
}

}  // namespace kvtool::io
