#include "io/source.hpp"

#include <kvtool/error.hpp>

#include "columns/key_maps.hpp"
#include "io/detect_format.hpp"
#include "io/npy/binary_source.hpp"
#include "io/text/text_source.hpp"

namespace kvtool::io {
namespace {

/// Keys from one file and values from another, row by row.
class paired_source final : public source {
 public:
  paired_source(std::unique_ptr<source> keys, std::unique_ptr<source> values)
      : keys_(std::move(keys)),
        values_(std::move(values)),
        fields_(keys_->fields()),
        waiting_(values_->fields().front().type, 0) {
    fields_.push_back({"value", waiting_.type()});
  }

  [[nodiscard]] const std::string& name() const override { return keys_->name(); }
  [[nodiscard]] const schema& fields() const override { return fields_; }
  [[nodiscard]] omissions left_out() const override { return keys_->left_out(); }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    const auto keys = keys_->bytes_left();
    const auto values = values_->bytes_left();
    return keys && values ? std::optional(*keys + *values) : std::nullopt;
  }

  void read_as(std::size_t index, dtype type) override {
    keys_->read_as(index, type);
    fields_.at(index).type = type;
  }

  batch read(std::size_t most_bytes) override {
    const std::size_t width = size_of(waiting_.type());
    batch columns =
        keys_->read(most_bytes / (1 + detail::divide_up(width, size_of(fields_.front().type))));
    const std::size_t rows = columns.front().size();
    // After the last key, one more value is asked for, to learn whether there is any.
    while (waiting_.size() < std::max<std::size_t>(rows, 1)) {
      const batch more = values_->read((rows - waiting_.size()) * width);
      if (more.front().empty()) break;
      waiting_.append(more.front());
    }
    if (waiting_.size() < rows || (rows == 0 && !waiting_.empty())) {
      throw format_error(values_->name() + ": it has " + (rows == 0 ? "more" : "fewer") +
                         " values than " + name() + " has keys; check both files and their types");
    }
    column rest(waiting_.view().slice(rows, waiting_.size() - rows));
    waiting_.resize(rows);
    columns.push_back(std::exchange(waiting_, std::move(rest)));
    return columns;
  }

 private:
  std::unique_ptr<source> keys_;
  std::unique_ptr<source> values_;
  schema fields_;
  column waiting_;
};

std::unique_ptr<source> open_one(const input_options& options) {
  input_file file(options.path);
  const file_format format = detect_format(file, options);
  const token_options& tokens = options.text.tokens;
  if (format != file_format::lines &&
      (tokens.kind == token_kind::words || tokens.fold_case || tokens.strip_punctuation))
    file.fail(
        "--words, --fold-case and --strip-punctuation are for plain text; give --input-format "
        "lines to read it so");
  switch (format) {
    case file_format::npy: return open_npy(std::move(file), options);
    case file_format::raw: return open_raw(std::move(file), options);
    case file_format::json: return open_json(std::move(file), options);
    default: return open_text(std::move(file), format, options);
  }
}

}  // namespace

std::unique_ptr<source> open_source(const input_options& options) {
  if (options.values_path.empty()) return open_one(options);
  input_options keys = options;
  keys.value_type.reset();
  keys.columns = {column_request::kind::keys, options.columns.keys, {}};
  // Skipping a row of one file would pair all later rows wrongly.
  keys.text.skip_missing = false;
  keys.needs_order = true;
  input_options values = keys;
  values.path = options.values_path;
  values.key_type.reset();
  values.value_type = options.value_type;
  values.columns = {column_request::kind::value, {}, options.columns.value};
  auto key_source = open_one(keys);
  return std::make_unique<paired_source>(std::move(key_source), open_one(values));
}

}  // namespace kvtool::io
