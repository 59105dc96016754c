#include "io/npy/binary_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text_escape.hpp"
#include "columns/elements.hpp"
#include "columns/key_maps.hpp"
#include "io/npy/npy_header.hpp"

namespace kvtool::io {
namespace {

/// Rewrites records stored with the first index fastest so that the last is.
column to_c_order(const column& stored, const std::vector<std::uint64_t>& shape,
                  std::size_t record_bytes) {
  column result(dtype::u8, stored.size());
  std::vector<std::uint64_t> strides(shape.size(), record_bytes);
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::vector<std::uint64_t> index(shape.size());
  for (std::size_t to = 0, from = 0; to < stored.size(); to += record_bytes) {
    std::memcpy(result.bytes() + to, stored.view().bytes() + from, record_bytes);
    for (std::size_t axis = shape.size(); axis-- != 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

class binary_source final : public source {
 public:
  /// `rows` is what a header promises, if there is one.
  binary_source(input_file file, findings found, const record_layout& layout,
                std::optional<std::uint64_t> rows, const column_request& request)
      : source(file.name(), std::move(found)),
        file_(std::move(file)),
        record_bytes_(layout.record_bytes),
        start_(file_.position()) {
    if (rows) promised_bytes_ = *rows * record_bytes_;
    std::vector<std::string> names;
    names.reserve(layout.fields.size());
    for (const record_field& field : layout.fields) names.push_back(field.name);
    for (const std::size_t index : choose(names, request)) {
      const record_field& field = layout.fields[index];
      if (!field.type) {
        file_.fail("its type " + quote(field.type_name) +
                   " is not supported; convert it to an integer, float, time or string");
      }
      chosen_.push_back(field);
      fields_.push_back({.name = field.name,
                         .type = *field.type,
                         .binary = !field.unicode,
                         .vacant = file_.peek(1).empty(),
                         .time_type = field.time_type});
    }
    for (std::size_t i = key_count_; i < fields_.size(); ++i) {
      if (!request.passes_rows_on() && fields_[i].type == dtype::str &&
          request.kind_of_value(i - key_count_) == value_kind::number)
        file_.fail("field " + quote(fields_[i].name) +
                   " holds strings, and values must be numbers; choose another with --value");
    }
    left_ = file_.bytes_left();
    if (left_) check_length(*left_);
  }

  /// The whole array has to be in memory for this.
  void reorder_from_fortran(std::vector<std::uint64_t> shape) {
    std::erase(shape, 1);
    if (shape.size() > 1)
      reordered_ = to_c_order(read_records(dtype::u8, *promised_bytes_ + 1), shape, record_bytes_);
  }

  void rest() override { file_.rest(); }

  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    return reordered_ ? reordered_->size() - served_ : left_;
  }

  bool take_share(share part) override {
    if (!left_ || reordered_) return false;
    const std::uint64_t rows = *left_ / record_bytes_;
    file_.skip(part.first_of(rows) * record_bytes_);
    left_ = (part.end_of(rows) - part.first_of(rows)) * record_bytes_;
    return true;
  }

  std::optional<detail::stored_column> take_stored() override {
    if (!left_ || reordered_ || !is_plain()) return std::nullopt;
    return detail::stored_column{fields_.front().type, std::exchange(*left_, 0) / record_bytes_,
                                 file_.random_access()};
  }

  batch read(std::size_t most_bytes) override {
    if (fields_.front().vacant) {
      check_length(0);
      return no_rows();
    }
    // The records and their columns are in memory together, and a string gains an offset.
    if (!is_plain())
      most_bytes /=
          fields_.front().type == dtype::str ? 2 + sizeof(std::int64_t) / record_bytes_ : 2;
    most_bytes = std::max(record_bytes_, most_bytes - most_bytes % record_bytes_);
    batch columns;
    if (!reordered_ && is_plain()) {
      columns.push_back(read_records(fields_.front().type, most_bytes));
      return columns;
    }
    const column stored = reordered_ ? column() : read_records(dtype::u8, most_bytes);
    column_view records = stored;
    if (reordered_) {
      records =
          reordered_->view().slice(served_, std::min(most_bytes, reordered_->size() - served_));
      served_ += records.size();
    }
    try {
      for (const record_field& field : chosen_)
        columns.push_back(
            unpack(field, record_bytes_, records.bytes(), records.size() / record_bytes_));
    } catch (const std::range_error& problem) {
      file_.fail(problem.what() + std::string("; save the array again"));
    }
    return columns;
  }

 private:
  /// Whether the file's bytes are already the one column.
  [[nodiscard]] bool is_plain() const {
    return chosen_.size() == 1 && chosen_.front().bytes == record_bytes_ &&
           !chosen_.front().big_endian && chosen_.front().type != dtype::str;
  }

  column read_records(dtype type, std::size_t most_bytes) {
    const std::size_t width = size_of(type);
    column records(type, 0);
    const std::size_t got =
        file_.read(std::min(left_.value_or(most_bytes), most_bytes), [&](std::size_t bytes) {
          records.resize(detail::divide_up(bytes, width));
          return detail::typed<char>(records.bytes());
        });
    if (left_) {
      *left_ -= got;
    } else if (const std::uint64_t all = file_.position() - start_;
               file_.peek(1).empty() || all > promised_bytes_.value_or(all)) {
      check_length(all);
    }
    records.resize(got / width);
    return records;
  }

  void check_length(std::uint64_t bytes) const {
    if (promised_bytes_ && bytes < *promised_bytes_) {
      file_.fail(
          fmt::format("the file is cut short: its header promises {} bytes of data and it has {}; "
                      "copy or save it again",
                      *promised_bytes_, bytes));
    }
    if (promised_bytes_ && bytes > *promised_bytes_) {
      file_.fail(fmt::format(
          "more follows the {} bytes of data that its header promises; save one array per file",
          *promised_bytes_));
    }
    if (bytes % record_bytes_ != 0) {
      file_.fail(
          fmt::format("its size, {} bytes, is not a multiple of the {} bytes of a row; check "
                      "--key-type and --value-type",
                      bytes, record_bytes_));
    }
  }

  input_file file_;
  std::size_t record_bytes_;
  std::uint64_t start_;
  std::optional<std::uint64_t> promised_bytes_;
  /// Unset for a pipe.
  std::optional<std::uint64_t> left_;
  std::vector<record_field> chosen_;
  std::optional<column> reordered_;
  std::size_t served_ = 0;
};

}  // namespace

std::unique_ptr<source> open_raw(input_file file, findings found, const input_options& options) {
  if (options.columns.wanted == column_request::kind::value) {
    if (!options.value_type) file.fail("a raw file does not say what it holds; give --value-type");
    return std::make_unique<binary_source>(std::move(file), std::move(found),
                                           packed_layout({{"value", *options.value_type}}),
                                           std::nullopt, options.columns);
  }
  if (!options.key_type || options.key_type == dtype::str) {
    file.fail(
        "a raw file does not say what numbers it holds; give --key-type, or --input-format lines "
        "or csv if it is text");
  }
  schema fields{{"key", *options.key_type}};
  if (options.value_type) {
    fields.push_back({"value", *options.value_type});
  } else if (options.columns.wanted == column_request::kind::keys_and_value &&
             !options.columns.takes_lists) {
    file.fail("a raw table does not say what its values are; give --value-type");
  }
  column_request request = options.columns;
  if (request.wanted != column_request::kind::everything && request.keys.empty())
    request.keys = {"key"};
  return std::make_unique<binary_source>(std::move(file), std::move(found), packed_layout(fields),
                                         std::nullopt, request);
}

std::unique_ptr<source> open_npy(input_file file, findings found, const input_options& options) {
  const npy_header header = read_npy_header(file);
  auto opened = std::make_unique<binary_source>(std::move(file), std::move(found), header.layout,
                                                header.rows, options.columns);
  if (header.fortran_order && options.needs_order) opened->reorder_from_fortran(header.shape);
  return opened;
}

}  // namespace kvtool::io
