#include "io/source.hpp"

#include <kvtool/error.hpp>

#include "io/binary_source.hpp"
#include "io/npy_header.hpp"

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

  batch read(std::size_t most_bytes) override {
    batch columns = keys_->read(most_bytes / 2);
    const std::size_t rows = columns.front().size();
    // After the last key, one more value is asked for, to learn whether there is any.
    while (waiting_.size() < std::max<std::size_t>(rows, 1)) {
      batch more = values_->read(
          std::min(most_bytes / 2, (rows - waiting_.size()) * size_of(waiting_.type())));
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

file_format detect_format(input_file& file, const input_options& options) {
  if (options.format) return *options.format;
  if (const auto named = format_of_path(options.path)) return *named;
  // Read as raw bytes, another kvtool's text would give a wrong answer and no error.
  for (const std::string_view header : {"key\n", "key,", "key\t"}) {
    if (!file.bytes_left() && file.peek(header.size()) == header) {
      file.fail("this is CSV or TSV, which kvtool does not read; write it with --format npy");
    }
  }
  return file.peek(npy_magic.size()) == npy_magic ? file_format::npy : file_format::raw;
}

std::unique_ptr<source> open_one(const input_options& options) {
  input_file file(options.path);
  switch (detect_format(file, options)) {
    case file_format::npy: return open_npy(std::move(file), options);
    case file_format::raw: return open_raw(std::move(file), options);
    default:
      file.fail("only raw and .npy files can be read; give --input-format raw to read its bytes");
  }
}

}  // namespace

std::unique_ptr<source> open_source(const input_options& options) {
  if (options.values_path.empty()) return open_one(options);
  input_options keys = options;
  keys.value_type.reset();
  keys.columns = {column_request::kind::keys, options.columns.keys, {}};
  input_options values = keys;
  values.path = options.values_path;
  values.key_type = options.value_type;
  values.columns.keys.assign(options.columns.value.empty() ? 0 : 1, options.columns.value);
  auto key_source = open_one(keys);
  try {
    return std::make_unique<paired_source>(std::move(key_source), open_one(values));
  } catch (const format_error& problem) {
    // It was opened as a file of keys, but the user's options for it are those for values.
    std::string message = problem.what();
    if (const auto flag = message.rfind("--key"); flag != std::string::npos)
      message.replace(flag, 5, "--value");
    throw format_error(message);
  }
}

batch read_all(source& input) {
  batch all = input.read(~std::size_t{0});
  for (batch more; !(more = input.read(~std::size_t{0})).front().empty();) {
    for (std::size_t i = 0; i < all.size(); ++i) all[i].append(more[i]);
  }
  return all;
}

}  // namespace kvtool::io
