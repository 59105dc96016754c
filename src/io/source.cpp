#include "io/source.hpp"

#include <kvtool/error.hpp>

#include "columns/key_maps.hpp"
#include "io/arrow_files.hpp"
#include "io/detect_format.hpp"
#include "io/npy/binary_source.hpp"
#include "io/text/text_source.hpp"

namespace kvtool::io {
namespace {

/// Keys from one file and values from another, row by row.
class paired_source final : public source {
 public:
  paired_source(std::unique_ptr<source> keys, std::unique_ptr<source> values)
      : source(keys->name(), keys->found()), keys_(std::move(keys)), values_(std::move(values)) {
    waiting_.emplace_back(values_->fields().front().type, 0);
    fields_ = keys_->fields();
    key_count_ = fields_.size();
    fields_.push_back(values_->fields().front());
    fields_.back().name = "value";
    fields_.back().inferred = fields_.back().vacant = false;
  }

  [[nodiscard]] bool is_guessed() const override {
    return keys_->is_guessed() || values_->is_guessed();
  }
  void rest() override {
    keys_->rest();
    values_->rest();
  }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    const auto keys = keys_->bytes_left();
    const auto values = values_->bytes_left();
    return keys && values ? std::optional(*keys + *values) : std::nullopt;
  }

  void read_as(std::size_t index, dtype type) override {
    keys_->read_as(index, type);
    fields_.at(index).type = type;
  }

  void add_spelling(std::size_t index) override {
    values_->add_spelling(0);
    waiting_.emplace_back(dtype::str, 0);
    source::add_spelling(index);
  }

  batch read(std::size_t most_bytes) override {
    const column& first = waiting_.front();
    const std::size_t width = size_of(first.type());
    batch columns =
        keys_->read(most_bytes / (1 + detail::divide_up(width, size_of(fields_.front().type))));
    const std::size_t rows = columns.front().size();
    // After the last key, one more value is asked for, to learn whether there is any.
    while (first.size() < std::max<std::size_t>(rows, 1)) {
      const batch more = values_->read((rows - first.size()) * width);
      if (more.front().empty()) break;
      for (std::size_t i = 0; i < more.size(); ++i) waiting_[i].append(more[i]);
    }
    if (first.size() < rows || (rows == 0 && !first.empty())) {
      throw format_error(values_->name() + ": it has " + (rows == 0 ? "more" : "fewer") +
                         " values than " + name() + " has keys; check both files and their types");
    }
    found_ = keys_->found();
    for (const std::string& note : values_->found().notes)
      found_.notes.push_back("its values in " + values_->name() + ": " + note);
    found_.missing_cells.resize(key_count_);
    std::ranges::copy(values_->found().missing_cells, std::back_inserter(found_.missing_cells));
    for (column& each : waiting_) {
      column rest(each.view().slice(rows, each.size() - rows));
      each.resize(rows);
      columns.push_back(std::exchange(each, std::move(rest)));
    }
    return columns;
  }

 private:
  std::unique_ptr<source> keys_;
  std::unique_ptr<source> values_;
  batch waiting_;
};

std::unique_ptr<source> open_one(const input_options& options, input_opener& opener) {
  input_file file(opener.open(options.path));
  findings found = detect_format(file, options);
  const token_options& tokens = options.text.tokens;
  if (found.format != file_format::lines && (tokens.kind == token_kind::words || tokens.fold_case ||
                                             tokens.strip_punctuation || options.text.field))
    file.fail(
        "--words, --field, --fold-case and --strip-punctuation are for plain text; give "
        "--input-format lines to read it so");
  if (found.packed && !options.may_guess) {
    file.skip(~std::uint64_t{0});
    file.rewind();
  }
  const auto open = needs_pyarrow(found.format)
                        ? arrow_files::needed_for(file.name(), found.format).open
                    : found.format == file_format::npy ? open_npy
                    : found.format == file_format::raw ? open_raw
                                                       : open_text;
  std::unique_ptr<source> opened = open(std::move(file), std::move(found), options);
  opened->rest();
  return opened;
}

}  // namespace

void source::add_spelling(std::size_t index) {
  fields_.push_back(numerals_named(fields_.at(index).name));
}

batch source::no_rows() const {
  batch none;
  for (const field& each : fields_) none.emplace_back(each.type, 0);
  return none;
}

std::unique_ptr<source> open_source(const input_options& options, input_opener& opener) {
  if (options.values_path.empty()) return open_one(options, opener);
  input_options keys = options;
  keys.value_type.reset();
  keys.columns.wanted = column_request::kind::keys;
  keys.columns.values.clear();
  // Skipping a row of one file would pair all later rows wrongly.
  keys.text.skip_missing = false;
  keys.text.totals = totals_row::keep;
  keys.needs_order = true;
  input_options values = keys;
  values.path = options.values_path;
  values.key_type.reset();
  values.value_type = options.value_type;
  values.columns = {.wanted = column_request::kind::value,
                    .values = options.columns.values,
                    .unnamed_values = options.columns.unnamed_values,
                    .needs_every_value = options.columns.needs_every_value};
  auto key_source = open_one(keys, opener);
  return std::make_unique<paired_source>(std::move(key_source), open_one(values, opener));
}

}  // namespace kvtool::io
